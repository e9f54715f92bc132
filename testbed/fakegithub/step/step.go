// Package step runs a CI job's command and reports on it as GitHub Actions does.
package step

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Annotation is a check's remark on a line of a file.
type Annotation struct {
	Path    string
	Line    int
	Level   string // "failure" (the default), "warning" or "notice"
	Title   string
	Message string
}

// Result is what a command left behind.
type Result struct {
	Passed      bool
	Output      string // for [Log]
	Annotations []Annotation
}

var (
	workflowCommand = regexp.MustCompile(`^::(error|warning|notice) ?(.*?)::(.*)`)
	property        = regexp.MustCompile(`(\w+)=([^,]*)`)
)

// Run runs a shell command in dir. Of this process's environment it gets only
// what finds the toolchains and their caches. A line of output such as
// "::error file=a.go,line=3::text" becomes an annotation.
func Run(ctx context.Context, dir, command string, env []string) (Result, error) {
	cmd := exec.CommandContext(ctx, "sh", "-ec", command)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME", "GOCACHE", "GOMODCACHE"} {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Env = append(cmd.Env, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err := cmd.CombinedOutput()
	exit, failed := errors.AsType[*exec.ExitError](err)
	if err != nil && !failed {
		return Result{}, fmt.Errorf("run %q: %w", command, err)
	}

	result := Result{Passed: !failed}
	var log strings.Builder
	title, _, _ := strings.Cut(command, "\n")
	fmt.Fprintf(&log, "##[group]Run %s\n%s\nshell: /bin/sh -e {0}\n##[endgroup]\n", title, command)
	for line := range strings.Lines(string(output)) {
		line = strings.TrimSuffix(line, "\n")
		if m := workflowCommand.FindStringSubmatch(line); m != nil {
			result.Annotations = append(result.Annotations, annotate(m[1], m[2], m[3]))
			line = "##[" + m[1] + "]" + m[3]
		}
		log.WriteString(line + "\n")
	}
	if failed {
		message := fmt.Sprintf("Process completed with exit code %d.", exit.ExitCode())
		result.Annotations = append(result.Annotations, annotate("error", "", message))
		log.WriteString("##[error]" + message + "\n")
	}
	result.Output = log.String() + "Post job cleanup.\nCleaning up orphan processes\n"
	return result, nil
}

func annotate(kind, properties, message string) Annotation {
	a := Annotation{Path: ".github", Line: 1, Level: strings.Replace(kind, "error", "failure", 1), Message: message}
	for _, p := range property.FindAllStringSubmatch(properties, -1) {
		switch p[1] {
		case "file":
			a.Path = p[2]
		case "line":
			a.Line, _ = strconv.Atoi(p[2])
		case "title":
			a.Title = p[2]
		}
	}
	return a
}

// Log dresses output as a downloaded job log: a byte-order mark, and the time on every line.
func Log(output string, at time.Time) string {
	stamp := at.UTC().Format("2006-01-02T15:04:05.0000000Z ")
	var log strings.Builder
	log.WriteString("\uFEFF")
	for line := range strings.Lines(output) {
		log.WriteString(stamp + line)
	}
	return log.String()
}
