package fakegithub

// MakePublic makes a private repository public. It sends no event, as when a delivery is late or lost.
func (r *Repo) MakePublic() {
	defer r.s.write()()
	r.private = false
}
