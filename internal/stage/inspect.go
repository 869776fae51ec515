package stage

// Inspect reads a request's body as Stage would, and returns its refusal, if any. It stages nothing.
func (s *Stager) Inspect(request Request) error {
	l := newLoad(request, s.memory)
	defer l.release()
	return l.receive(s.limits)
}
