package setup

import (
	"slices"
	"strings"
)

// Paths in the jail.
const (
	CacheDir    = "/cache"
	ProfilePath = "/run/moltenhub/profile"
)

// CacheEnv returns the variables that send the package managers to CacheDir.
func CacheEnv() []string {
	return []string{
		"MOLTENHUB_CACHE=" + CacheDir,
		"XDG_CACHE_HOME=" + CacheDir + "/xdg", // Go's builds, pip, uv, Poetry, Yarn 1, Corepack
		"GOMODCACHE=" + CacheDir + "/go",
		"npm_config_cache=" + CacheDir + "/npm",
		"YARN_GLOBAL_FOLDER=" + CacheDir + "/yarn",
		"CARGO_HOME=" + CacheDir + "/cargo",
		"UV_LINK_MODE=copy", // no link can lead from the cache's mount to the checkout's
	}
}

// pnpmEnv is apart from CacheEnv because npm warns of a setting that it does
// not know. Without it pnpm puts its store in the checkout.
func pnpmEnv() []string {
	return []string{"npm_config_store_dir=" + CacheDir + "/pnpm", "pnpm_config_store_dir=" + CacheDir + "/pnpm"}
}

// Env returns the variables that suit tools to a jail.
func Env() []string {
	return []string{
		// Bash reads this file first. The agent's CLI does not get the variable, so
		// the directories that the agent can write are on its commands' PATH only.
		"BASH_ENV=" + ProfilePath,
		"POETRY_VIRTUALENVS_IN_PROJECT=true",
		"PIP_DISABLE_PIP_VERSION_CHECK=1",
		"npm_config_update_notifier=false",
		"npm_config_fund=false",
		"YARN_ENABLE_TELEMETRY=0",
		"COREPACK_ENABLE_DOWNLOAD_PROMPT=0",
	}
}

// Profile returns the script for ProfilePath. It puts what set-up installed on
// the PATH: the user's programs, the Python environments in the directories
// given, and before all of them the environment nearest to where it is read.
func Profile(venvs []string) []byte {
	var script strings.Builder
	script.WriteString("unset BASH_ENV\n" + `PATH="$HOME/.local/bin:$HOME/go/bin:${CARGO_HOME:-$HOME/.cargo}/bin:$PATH"` + "\n")
	for _, dir := range slices.Backward(venvs) {
		script.WriteString("PATH=" + Quote(dir+"/.venv/bin") + `:"$PATH"` + "\n")
	}
	script.WriteString(`venv_dir=$PWD
while [ -n "$venv_dir" ] && [ ! -f "$venv_dir/.venv/pyvenv.cfg" ]; do venv_dir=${venv_dir%/*}; done
[ -z "$venv_dir" ] || PATH="$venv_dir/.venv/bin:$PATH"
unset venv_dir
`)
	return []byte(script.String())
}

// Script returns a shell script that runs a command in a directory, with the profile.
func Script(dir, command string) string {
	return "cd " + Quote(dir) + " || exit; . " + ProfilePath + "; " + command
}

// Quote makes text one word for the shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
