package git

import (
	"os"
	"slices"
	"strings"
)

func baseConfig() []string {
	return []string{
		"core.hooksPath=" + os.DevNull,
		"core.fsmonitor=false",
		"core.attributesFile=" + os.DevNull,
		"core.fsync=none", // a mirror is a cache: after a power cut it is rebuilt
		"core.bigFileThreshold=128m",
		"gc.auto=0", // checkouts borrow objects that no ref reaches
		"maintenance.auto=false",
	}
}

// environment is what git inherits from the server.
func environment(personal bool) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !inherited(name, personal)
	})
	// Go reads these for the API; git built on GnuTLS does not.
	for from, to := range map[string]string{"SSL_CERT_FILE": "GIT_SSL_CAINFO", "SSL_CERT_DIR": "GIT_SSL_CAPATH"} {
		if value := os.Getenv(from); value != "" && os.Getenv(to) == "" {
			env = append(env, to+"="+value)
		}
	}
	if !personal {
		env = append(env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ATTR_NOSYSTEM=1")
	}
	return append(env,
		"LC_ALL=C", // failures are recognised by their words
		"GIT_TERMINAL_PROMPT=0",
		"GIT_NO_REPLACE_OBJECTS=1",
		"GIT_ALLOW_PROTOCOL=file:git:http:https:ssh",
	)
}

// location returns the variables that tell git where the repository is.
func (c Command) location() []string {
	env := []string{"GIT_DIR=" + c.GitDir}
	if len(c.Objects) == 0 {
		return env
	}
	var others []string
	for _, dir := range c.Objects[1:] {
		others = append(others, `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(dir)+`"`) // a path may hold a colon
	}
	return append(env, "GIT_OBJECT_DIRECTORY="+c.Objects[0], "GIT_ALTERNATE_OBJECT_DIRECTORIES="+strings.Join(others, ":"))
}

func inherited(name string, personal bool) bool {
	switch strings.ToUpper(name) {
	case "PATH", "TMPDIR", "GIT_EXEC_PATH",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_PROXY_SSL_CAINFO":
		return true
	}
	if !personal {
		return false
	}
	// Credential helpers read any variable. Git's other ones would point it at
	// the repository that the user happens to be in.
	return !strings.HasPrefix(name, "GIT_") || slices.ContainsFunc(
		[]string{"GIT_SSH", "GIT_SSL_", "GIT_ASKPASS", "GIT_PROXY_", "GIT_CONFIG_"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
