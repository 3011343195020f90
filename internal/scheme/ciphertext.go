package scheme

// A Ciphertext is one immutable block, with what is publicly known of it.
type Ciphertext struct {
	owner  Owner
	block  *Blocks
	bounds Bounds
}

// Bounds are the public limits of a block.
type Bounds struct {
	// Degree is the largest value that the block may hold.
	Degree int
	// Level bounds the standard deviation of its noise, in units of a
	// bootstrap's. Levels add, which holds whatever the correlations.
	Level int
}

// NewCiphertext wraps a list of exactly one block.
func NewCiphertext(owner Owner, block *Blocks, bounds Bounds) *Ciphertext {
	return &Ciphertext{owner, block, bounds}
}

// Owner returns the key set that c is encrypted under.
func (c *Ciphertext) Owner() Owner { return c.owner }

// Block returns the list of one block that c wraps.
func (c *Ciphertext) Block() *Blocks { return c.block }

// Bounds returns the limits of the value and the noise of c.
func (c *Ciphertext) Bounds() Bounds { return c.bounds }
