package wire

import "time"

// User is a person, a bot or an organisation.
type User struct {
	Node
	UserLinks
	Login      string `json:"login"`
	Type       string `json:"type"`
	URL        string `json:"url"`
	HTMLURL    string `json:"html_url"`
	AvatarURL  string `json:"avatar_url"`
	GravatarID string `json:"gravatar_id"`
	SiteAdmin  bool   `json:"site_admin"`
	RoleName   string `json:"role_name,omitzero"`
}

// UserLinks are the addresses below a user.
type UserLinks struct {
	EventsURL         string `json:"events_url"`
	FollowersURL      string `json:"followers_url"`
	FollowingURL      string `json:"following_url"`
	GistsURL          string `json:"gists_url"`
	OrganizationsURL  string `json:"organizations_url"`
	ReceivedEventsURL string `json:"received_events_url"`
	ReposURL          string `json:"repos_url"`
	StarredURL        string `json:"starred_url"`
	SubscriptionsURL  string `json:"subscriptions_url"`
}

// NewUserLinks derives the links from the resource's API address.
func NewUserLinks(url string) UserLinks {
	return UserLinks{
		EventsURL:         url + "/events",
		FollowersURL:      url + "/followers",
		FollowingURL:      url + "/following",
		GistsURL:          url + "/gists",
		OrganizationsURL:  url + "/orgs",
		ReceivedEventsURL: url + "/received_events",
		ReposURL:          url + "/repos",
		StarredURL:        url + "/starred",
		SubscriptionsURL:  url + "/subscriptions",
	}
}

// Profile is a user as GET /users/{username} shows it.
type Profile struct {
	User
	Times
	Name        Text `json:"name"`
	Bio         Text `json:"bio"`
	Blog        Text `json:"blog"`
	Company     Text `json:"company"`
	Email       Text `json:"email"`
	Location    Text `json:"location"`
	Hireable    Null `json:"hireable"`
	Followers   int  `json:"followers"`
	Following   int  `json:"following"`
	PublicGists int  `json:"public_gists"`
	PublicRepos int  `json:"public_repos"`
}

// Team is a team of an organisation.
type Team struct {
	Node
	Name            string `json:"name"`
	Slug            string `json:"slug"`
	Type            string `json:"type"`
	Description     Text   `json:"description"`
	Privacy         string `json:"privacy"`
	Permission      string `json:"permission"`
	URL             string `json:"url"`
	HTMLURL         string `json:"html_url"`
	MembersURL      string `json:"members_url"`
	RepositoriesURL string `json:"repositories_url"`
	Parent          Null   `json:"parent"`
}

// App is a GitHub App.
type App struct {
	Node
	Times
	Slug        string            `json:"slug"`
	Name        string            `json:"name"`
	Owner       User              `json:"owner"`
	Description Text              `json:"description"`
	ExternalURL string            `json:"external_url"`
	HTMLURL     string            `json:"html_url"`
	Permissions map[string]string `json:"permissions"`
	Events      []string          `json:"events"`
}

// Installation is an App's access to an account.
type Installation struct {
	Times
	ID                  int64             `json:"id"`
	AppID               int64             `json:"app_id"`
	AppSlug             string            `json:"app_slug"`
	Account             User              `json:"account"`
	TargetID            int64             `json:"target_id"`
	TargetType          string            `json:"target_type"`
	RepositorySelection string            `json:"repository_selection"`
	SingleFileName      Text              `json:"single_file_name"`
	AccessTokensURL     string            `json:"access_tokens_url"`
	RepositoriesURL     string            `json:"repositories_url"`
	HTMLURL             string            `json:"html_url"`
	Permissions         map[string]string `json:"permissions"`
	Events              []string          `json:"events"`
	SuspendedAt         *time.Time        `json:"suspended_at"`
	SuspendedBy         *User             `json:"suspended_by"`
}

// Token is an installation token.
type Token struct {
	Token               string            `json:"token"`
	ExpiresAt           time.Time         `json:"expires_at"`
	Permissions         map[string]string `json:"permissions"`
	RepositorySelection string            `json:"repository_selection"`
}

// Permission is a user's access to a repository.
type Permission struct {
	Permission string `json:"permission"`
	RoleName   string `json:"role_name"`
	User       User   `json:"user"`
}
