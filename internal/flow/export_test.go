package flow

// Arrivals counts the deliveries that the service remembers having made.
func (s *Service) Arrivals() (count int) {
	for range s.arrived.Range {
		count++
	}
	return count
}
