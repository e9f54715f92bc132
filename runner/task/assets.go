package task

// Image is a picture that comes with a request. Its type is told from Data.
type Image struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// Attachment is something that was attached to the request or its discussion.
type Attachment struct {
	// Source tells it from the others: its address, or its place in an order.
	Source string `json:"source"`
	Name   string `json:"name"`
	// File names the artifact of an image that the agent is given. Without one,
	// Skipped says why not.
	File    string `json:"file,omitempty"`
	Size    int    `json:"size,omitempty"`
	Skipped string `json:"skipped,omitempty"`
	// Orders is how many orders the task had when the attachment was found.
	Orders int `json:"orders"`
}

// Assets is what is known of a target's files that are not source text.
type Assets struct {
	// LFS is set once a checkout has been seen to use Git LFS.
	LFS bool `json:"lfs,omitempty"`
	// Screenshots is set from a change to them until the pull request shows it.
	Screenshots bool `json:"screenshots,omitempty"`
}
