package eval

import (
	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/lookup"
	"github.com/radixlut/radixlut/internal/scheme"
)

// shapeFor returns the shape of merged waves of the given lookups. A wave that
// has more terms or outputs than it allows is cut short. The floors hold any
// one lookup of a plan.
func shapeFor(lookups, outputsEach, depth int) lookup.Shape {
	const termsEach, mostTerms = 8, 1 << 10
	return lookup.Shape{
		Lookups: lookups, Tables: lookups, Depth: depth,
		Terms:   max(termsEach*lookups, mostTerms),
		Outputs: max(outputsEach*lookups, 2*scheme.Boxes),
	}
}

// A merger forms one launch from parts of several jobs: a wave of their
// lookups, or the sums of their results. It moves no job on, so a launch that
// it has formed can still be dropped.
type merger struct {
	shape  lookup.Shape
	wave   device.Wave
	slots  []uint32 // where the results go
	tables map[*scheme.Table]uint32
	jobs   []*job // that have a part in it, of job.taken entries
	full   bool
}

func (m *merger) reset(shape lookup.Shape) {
	for _, j := range m.jobs {
		j.taken = 0
	}
	clear(m.jobs)
	clear(m.tables)
	w := &m.wave
	*w = device.Wave{Sums: w.Sums[:0], Terms: w.Terms[:0], Rotations: w.Rotations[:0], Outputs: w.Outputs[:0], Tables: w.Tables[:0]}
	m.shape, m.slots, m.jobs, m.full = shape, m.slots[:0], m.jobs[:0], false
}

func (m *merger) len() int { return len(m.wave.Sums) }

// addLookups adds what is left of the current wave of each job in turn, until
// the merged wave has limit lookups.
func (m *merger) addLookups(jobs []*job, limit int) {
	for _, j := range jobs {
		w := j.wave
		for i := j.queued + j.taken; i < len(w.Sums); i++ {
			r := w.Rotations[i]
			m.full = m.full || len(m.wave.Outputs)+int(r.Count) > m.shape.Outputs
			if m.len() >= limit || !m.addSum(j, w.Sums[i], w.Terms) {
				return
			}
			m.wave.Rotations = append(m.wave.Rotations, device.Rotation{
				Table: m.table(&w.Tables[r.Table]), First: uint32(len(m.wave.Outputs)), Count: r.Count,
			})
			for _, out := range w.Outputs[r.First:][:r.Count] {
				out.Slot += uint32(j.base)
				m.wave.Outputs = append(m.wave.Outputs, out)
			}
		}
	}
}

// addResults adds what is left of the results of each job in turn.
func (m *merger) addResults(jobs []*job) {
	for _, j := range jobs {
		plan := j.program.Plan
		for i := j.queued; i < len(plan.Results); i++ {
			if !m.addSum(j, plan.Results[i], plan.ResultTerms) {
				return
			}
			m.slots = append(m.slots, uint32(j.base+plan.Slots+i))
		}
	}
}

// addSum reports false if there is no room.
func (m *merger) addSum(j *job, s device.Sum, terms []device.Term) bool {
	// An empty launch takes any sum, so that one too large is an error, not a stall.
	m.full = m.len() > 0 && (m.full || m.len() == m.shape.Lookups || len(m.wave.Terms)+int(s.Count) > m.shape.Terms)
	if m.full {
		return false
	}
	m.wave.Sums = append(m.wave.Sums, device.Sum{First: uint32(len(m.wave.Terms)), Count: s.Count, Constant: s.Constant})
	for _, t := range terms[s.First:][:s.Count] {
		t.Slot += uint32(j.base)
		m.wave.Terms = append(m.wave.Terms, t)
	}
	if j.taken++; j.taken == 1 {
		m.jobs = append(m.jobs, j)
	}
	return true
}

// table returns the index of a plan's table in the merged wave.
func (m *merger) table(t *scheme.Table) uint32 {
	i, ok := m.tables[t]
	if !ok {
		i = uint32(len(m.wave.Tables))
		m.tables[t], m.wave.Tables = i, append(m.wave.Tables, *t)
	}
	return i
}
