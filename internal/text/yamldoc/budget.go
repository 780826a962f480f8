package yamldoc

// A Budget counts the values that a reader visits. Aliases can make a small file
// endless, so a reader needs either a Budget or File.CheckBounds. Unlike that, a
// Budget does not count the parts of a file that the reader passes over.
type Budget struct{ left int }

// NewBudget returns a Budget that allows so many values.
func NewBudget(values int) Budget { return Budget{values} }

// Spend counts one value.
func (b *Budget) Spend() { b.left-- }

// Exceeded reports whether more values were visited than the budget allows.
func (b *Budget) Exceeded() bool { return b.left < 0 }
