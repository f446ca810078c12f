package debezium

// Identity returns the Source of each position, which names the cluster.
func (s *Source) Identity() string { return s.identity }
