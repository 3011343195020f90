package value

// Items is the types of the values in a list, which may differ. Their blocks are
// numbered across the list, without gaps.
type Items struct {
	types []Type
	ends  []int
}

// NewItems takes ownership of types, which all exist.
func NewItems(types []Type) Items {
	ends, blocks := make([]int, len(types)), 0
	for i, t := range types {
		blocks += t.Blocks()
		ends[i] = blocks
	}
	return Items{types, ends}
}

// Len returns the number of items.
func (it Items) Len() int { return len(it.types) }

// Types returns the type of each item, read-only.
func (it Items) Types() []Type { return it.types }

// First returns the number of the first block of item i, for i up to Len.
func (it Items) First(i int) int {
	if i == 0 {
		return 0
	}
	return it.ends[i-1]
}

// Blocks returns the number of blocks in all the items.
func (it Items) Blocks() int { return it.First(it.Len()) }
