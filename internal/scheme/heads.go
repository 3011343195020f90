package scheme

// AppendHeads appends the first mask word of each block to dst. That tells
// masks apart without expanding them.
func (b *Blocks) AppendHeads(dst []uint64) []uint64 {
	if b.words != nil {
		for i := 0; i < len(b.words); i += BlockWords {
			dst = append(dst, b.words[i])
		}
		return dst
	}
	for i := range b.bodies {
		dst = append(dst, 0)
		b.seed.Row(dst[len(dst)-1:], i)
	}
	return dst
}
