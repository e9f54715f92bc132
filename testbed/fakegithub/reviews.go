package fakegithub

// Review is a review of a pull request.
type Review struct{}

// Thread is a conversation about lines of a pull request.
type Thread struct{}
