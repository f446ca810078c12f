package warehouse

// others is what a database holds besides a mirror's own registry.
type others struct{}
