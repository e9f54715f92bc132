package stage

// AddEnv lays variables over the environment of what is started from now on.
func (s *Stage) AddEnv(variables ...string) { s.env = append(s.env, variables...) }
