package wire

import "time"

// Content is a file, or an entry of a directory.
type Content struct {
	Type        string       `json:"type"`
	Name        string       `json:"name"`
	Path        string       `json:"path"`
	SHA         string       `json:"sha"`
	Size        int          `json:"size"`
	Encoding    string       `json:"encoding,omitzero"`
	Content     *string      `json:"content,omitzero"`
	URL         string       `json:"url"`
	GitURL      Text         `json:"git_url"`
	HTMLURL     Text         `json:"html_url"`
	DownloadURL Text         `json:"download_url"`
	Links       ContentLinks `json:"_links"`
}

// ContentLinks are the addresses of a Content.
type ContentLinks struct {
	Self string `json:"self"`
	Git  Text   `json:"git"`
	HTML Text   `json:"html"`
}

// Object points at a git object.
type Object struct {
	SHA     string `json:"sha"`
	URL     string `json:"url"`
	HTMLURL string `json:"html_url,omitzero"`
}

// Signature is the author or committer of a commit.
type Signature struct {
	Name  string    `json:"name"`
	Email string    `json:"email"`
	Date  time.Time `json:"date"`
}

// Verification says whether a commit is signed.
type Verification struct {
	Verified   bool   `json:"verified"`
	Reason     string `json:"reason"`
	Signature  Text   `json:"signature"`
	Payload    Text   `json:"payload"`
	VerifiedAt Text   `json:"verified_at"`
}

// GitCommit is a commit as git stores it.
type GitCommit struct {
	Author       Signature    `json:"author"`
	Committer    Signature    `json:"committer"`
	Message      string       `json:"message"`
	Tree         Object       `json:"tree"`
	URL          string       `json:"url"`
	CommentCount int          `json:"comment_count"`
	Verification Verification `json:"verification"`
}

// Commit is a commit as GitHub shows it.
type Commit struct {
	Object
	NodeID      string    `json:"node_id"`
	CommentsURL string    `json:"comments_url"`
	Commit      GitCommit `json:"commit"`
	Author      *User     `json:"author"`
	Committer   *User     `json:"committer"`
	Parents     []Object  `json:"parents"`
}

// HeadCommit is the commit of a check suite or workflow run.
type HeadCommit struct {
	ID        string    `json:"id"`
	TreeID    string    `json:"tree_id"`
	Message   string    `json:"message"`
	Timestamp time.Time `json:"timestamp"`
	Author    Signature `json:"author"`
	Committer Signature `json:"committer"`
}

// BranchName is a branch in a list.
type BranchName struct {
	Name      string `json:"name"`
	Commit    Object `json:"commit"`
	Protected bool   `json:"protected"`
}

// Branch is a branch with its classic protection.
type Branch struct {
	Name          string       `json:"name"`
	Commit        Commit       `json:"commit"`
	Protected     bool         `json:"protected"`
	Protection    Protection   `json:"protection"`
	ProtectionURL string       `json:"protection_url"`
	Links         ContentLinks `json:"_links"`
}

// Protection is the part of classic protection that every reader may see.
type Protection struct {
	Enabled              bool             `json:"enabled"`
	RequiredStatusChecks ProtectionChecks `json:"required_status_checks"`
}

// ProtectionChecks are the checks that classic protection requires.
type ProtectionChecks struct {
	EnforcementLevel string            `json:"enforcement_level"`
	Contexts         []string          `json:"contexts"`
	Checks           []ProtectionCheck `json:"checks"`
}

// ProtectionCheck is one of them. Without an AppID, any source satisfies it.
type ProtectionCheck struct {
	Context string `json:"context"`
	AppID   *int64 `json:"app_id"`
}

// Rule is a ruleset's rule for a branch.
type Rule struct {
	Type              string `json:"type"`
	RulesetID         int64  `json:"ruleset_id"`
	RulesetSource     string `json:"ruleset_source"`
	RulesetSourceType string `json:"ruleset_source_type"`
	Parameters        any    `json:"parameters,omitzero"`
}

// ChecksRule holds the parameters of a required_status_checks rule.
type ChecksRule struct {
	RequiredStatusChecks             []RuleCheck `json:"required_status_checks"`
	StrictRequiredStatusChecksPolicy bool        `json:"strict_required_status_checks_policy"`
}

// RuleCheck is a check that a ruleset requires.
type RuleCheck struct {
	Context       string `json:"context"`
	IntegrationID int64  `json:"integration_id,omitzero"`
}

// ReviewsRule holds the parameters of a pull_request rule.
type ReviewsRule struct {
	RequiredApprovingReviewCount   int  `json:"required_approving_review_count"`
	DismissStaleReviewsOnPush      bool `json:"dismiss_stale_reviews_on_push"`
	RequireCodeOwnerReview         bool `json:"require_code_owner_review"`
	RequireLastPushApproval        bool `json:"require_last_push_approval"`
	RequiredReviewThreadResolution bool `json:"required_review_thread_resolution"`
}
