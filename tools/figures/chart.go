package main

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/radixlut/radixlut/internal/cli/bench"
)

// chart draws two panels of bars, on one scale: how many times as fast as TFHE-rs
// each operation is, alone and in a batch.
func chart(latency, throughput []bench.Result) string {
	const (
		width, top, rowHeight = 820, 84, 24
		panelLeft, panelWidth = 80, 370
		longestBar            = 240.0
	)
	most := 1.0
	for _, r := range slices.Concat(latency, throughput) {
		most = max(most, r.Speedup)
	}
	var b strings.Builder
	text := func(x, y float64, style, s string) {
		fmt.Fprintf(&b, "<text x=\"%.1f\" y=\"%.1f\"%s>%s</text>\n", x, y, style, html.EscapeString(s))
	}
	bottom := top + rowHeight*len(latency)
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#1f2328">`+"\n", width, bottom+36)
	b.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	text(16, 26, ` font-size="16" font-weight="bold"`, "Encrypted u64 operations: times as fast as TFHE-rs 1.8.2, with its better key")
	text(16, 46, ` fill="#59636e"`, "Both on one "+latency[0].Device+": radixlut from host memory to host memory, TFHE-rs with its data on the card")

	for i, panel := range []struct {
		title   string
		results []bench.Result
	}{{"One call", latency}, {"Independent rows", throughput}} {
		left := float64(panelLeft + i*panelWidth)
		text(left, top-10, ` font-weight="bold"`, panel.title)
		for row, r := range panel.results {
			y, length := float64(top+row*rowHeight), r.Speedup/most*longestBar
			figure := number(r.MS) + " ms"
			if bench.IsThroughput(r.Name) {
				figure = number(r.PerSecond) + "/s"
			}
			text(left-8, y+13, ` text-anchor="end"`, strings.Split(r.Name, "/")[1])
			fmt.Fprintf(&b, "<rect x=\"%.0f\" y=\"%.0f\" width=\"%.1f\" height=\"17\" fill=\"#2f6fb3\"/>\n", left, y, length)
			text(left+length+6, y+13, "", fmt.Sprintf("%.1f× (%s)", r.Speedup, figure))
		}
		peer := left + longestBar/most
		fmt.Fprintf(&b, "<path d=\"M%.1f %dV%d\" stroke=\"#d1651b\" stroke-width=\"2\"/>\n", peer, top-4, bottom+2)
		text(peer, float64(bottom+18), ` fill="#b4540f" text-anchor="middle"`, "TFHE-rs")
	}
	return b.String() + "</svg>\n"
}
