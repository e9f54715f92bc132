package gateway

import (
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/scrub"
)

// Credential is the operator's login to one registry: a token, or a username and password.
type Credential struct {
	Host Origin `yaml:"host"`
	// Token is sent as a bearer token or, if Header is set, as that header's whole value.
	Token    string `yaml:"token"`
	Header   string `yaml:"header"`
	Username string `yaml:"username"`
	Password string `yaml:"password"`
}

func (c Credential) validate() error {
	switch {
	case c.Host == Origin{}:
		return errors.New("host is missing")
	case (c.token() == "") == (c.Username+c.Password == ""):
		return errors.New("give either a token, or a username and password")
	case c.Header != "" && (c.token() == "" || !httpguts.ValidHeaderFieldName(c.Header)):
		return errors.New("header must be the name of the header that carries the token")
	case !httpguts.ValidHeaderFieldValue(c.token()):
		return errors.New("the token has a line break or a control character")
	case strings.Contains(c.Username, ":"):
		return errors.New("a username cannot have a colon")
	}
	return nil
}

// token drops the line break that ends a YAML block.
func (c Credential) token() string { return strings.TrimSpace(c.Token) }

func (c Credential) basic() string {
	return base64.StdEncoding.EncodeToString([]byte(c.Username + ":" + c.Password))
}

func (c Credential) secrets() scrub.Secrets {
	if words := strings.Fields(c.Token); len(words) > 0 {
		return scrub.Of(words[len(words)-1]) // without a scheme such as "Token"
	}
	// A login with no password has its secret in the name.
	return scrub.Of(c.basic(), cmp.Or(c.Password, c.Username))
}

// add signs a read, and asks for a reply in which conceal can find the secret:
// one that is neither sliced nor left compressed.
func (c Credential) add(header http.Header) {
	switch {
	case c.Header != "":
		header.Set(c.Header, c.token())
	case c.token() != "":
		header.Set("Authorization", "Bearer "+c.token())
	default:
		header.Set("Authorization", "Basic "+c.basic())
	}
	header.Del("Range")
	if header.Get("Accept-Encoding") != "identity" {
		header.Del("Accept-Encoding") // the transport then asks for gzip and undoes it
	}
}

// conceal keeps the credential out of the reply to a signed read.
func (c Credential) conceal(response *http.Response) error {
	if encoding := response.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" && response.ContentLength != 0 {
		return errors.New("the reply is in an encoding that was not asked for")
	}
	secrets := c.secrets()
	if response.StatusCode == http.StatusOK {
		secrets = secrets.Distinctive()
	}
	response.Header.Del("Set-Cookie") // a login in another form
	response.Header.Del("Accept-Ranges")
	secrets.Header(response.Header)
	response.Body = struct {
		io.Reader
		io.Closer
	}{secrets.Reader(response.Body), response.Body}
	return nil
}
