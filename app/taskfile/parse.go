package taskfile

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// maxBrackets bounds how deep the parser, which has no limit of its own, can recurse.
const maxBrackets = 100_000

// Parse reads and checks a task file. Comments and trailing commas are allowed.
func Parse(data []byte) (File, error) { return parse(data, false) }

// ParseStrict is Parse for the body of a request, which must be plain JSON.
func ParseStrict(data []byte) (File, error) { return parse(data, true) }

func parse(data []byte, strict bool) (File, error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	switch {
	case len(data) > MaxSize:
		return File{}, fmt.Errorf("the task is larger than %d MiB", MaxSize>>20)
	case !utf8.Valid(data):
		return File{}, errors.New("the task is not UTF-8 text; save it as UTF-8")
	case len(bytes.TrimSpace(data)) == 0:
		return File{}, errors.New("the task is empty")
	case bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxBrackets:
		return File{}, fmt.Errorf("the task holds more than %d opening brackets", maxBrackets)
	}
	// The newline ends a comment on the last line.
	document, err := hujson.Parse(append(bytes.Clone(data), '\n'))
	if err != nil {
		// A bad literal is quoted, and could be a URL with its password.
		cause, _, literal := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), "invalid literal")
		if literal {
			cause += `invalid value; text goes in "double quotes" on one line, with \\ for a backslash`
		}
		return File{}, errors.New(cause)
	}
	if strict && !document.IsStandard() {
		return File{}, errors.New("the task must be plain JSON, without comments or trailing commas")
	}
	document.Standardize()
	f, err := readFile(document)
	if at, ok := errors.AsType[misplaced](err); ok {
		return File{}, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:at.offset], []byte("\n")), at.error)
	} else if err != nil {
		return File{}, err
	}
	return f.normalized()
}

// misplaced is a fault with its place in the text.
type misplaced struct {
	error
	offset int
}

// A field stores the value of one key.
type field func(key string, value hujson.Value) error

func readFile(document hujson.Value) (File, error) {
	var (
		f                     File
		repo, repoURL, handle string
		nonDefault            bool
	)
	err := readObject("the task", document, map[string]field{
		"version": text(&f.Version), "repo": text(&repo), "repoUrl": text(&repoURL), "repos": list(&f.Repos),
		"prompt": text(&f.Prompt), "libraryTaskName": text(&f.LibraryTaskName),
		"baseBranch": text(&f.BaseBranch), "branch": text(&f.BaseBranch), "targetSubdir": text(&f.TargetSubdir),
		"reuseBranch": flag(&f.ReuseBranch), "requiresNonDefaultBranch": flag(&nonDefault),
		"agentHarness": text(&f.AgentHarness), "agentCommand": text(&f.AgentCommand), "responseMode": text(&f.ResponseMode),
		"commitMessage": text(&f.CommitMessage), "prTitle": text(&f.PRTitle), "prBody": text(&f.PRBody),
		"labels": list(&f.Labels), "githubHandle": text(&handle), "reviewers": list(&f.Reviewers),
		"images": f.readImages, "review": f.readReview,
	})
	f.Repos, f.ReuseBranch = append([]string{repo, repoURL}, f.Repos...), f.ReuseBranch || nonDefault
	if handle != "" {
		f.Reviewers = slices.Insert(f.Reviewers, 0, handle)
	}
	return f, err
}

func (f *File) readReview(key string, value hujson.Value) error {
	r := cmp.Or(f.Review, new(Review))
	f.Review = r
	return readObject(key, value, map[string]field{
		"prNumber": number(&r.PRNumber), "prUrl": text(&r.PRURL), "headBranch": text(&r.HeadBranch),
		"trigger": text(&r.Trigger), "requestedReviewer": text(&r.RequestedReviewer),
		"requireRequestedReviewer": flag(&r.RequireRequestedReviewer), "notificationThreadId": text(&r.NotificationThreadID),
		"writeback": text(&r.Writeback), "autoMerge": flag(&r.AutoMerge), "mergeMethod": text(&r.MergeMethod),
	})
}

func (f *File) readImages(key string, value hujson.Value) error {
	images, ok := value.Value.(*hujson.Array)
	if !ok {
		return fmt.Errorf("%s must be a list", key)
	}
	for i, element := range images.Elements {
		var name, mediaType, encoded string
		which := fmt.Sprintf("image %d", i+1)
		if literal, ok := element.Value.(hujson.Literal); ok {
			encoded = literal.String()
		} else if err := readObject(which, element, map[string]field{
			"name": text(&name), "mediaType": text(&mediaType), "dataBase64": text(&encoded),
		}); err != nil {
			return err
		}
		if uri, ok := strings.CutPrefix(strings.TrimSpace(encoded), "data:"); ok {
			mediaType, encoded, _ = strings.Cut(uri, ",")
		}
		if mediaType != "" && !strings.HasPrefix(strings.ToLower(mediaType), "image/") {
			return fmt.Errorf("%s has the media type %.60q, which is not image/*", which, mediaType)
		}
		data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(encoded), "="))
		if err != nil {
			return fmt.Errorf("%s is not base64: %w", which, err)
		}
		f.Images = append(f.Images, task.Image{Name: cmp.Or(name, which), Data: data})
	}
	return nil
}

// readObject gives each member to its field. Keys match in any letter case,
// and null says nothing.
func readObject(name string, value hujson.Value, fields map[string]field) error {
	object, ok := value.Value.(*hujson.Object)
	if !ok {
		return fmt.Errorf("%s must be one JSON object", name)
	}
	known, separators := slices.Sorted(maps.Keys(fields)), strings.NewReplacer("_", "", "-", "")
	for _, member := range object.Members {
		key := member.Name.Value.(hujson.Literal).String()
		joined := separators.Replace(key)
		var err error
		switch i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, joined) }); {
		case i < 0:
			err = fmt.Errorf("unknown key %.60q; the keys are %s", key, strings.Join(known, ", "))
		case joined != key:
			err = fmt.Errorf("unknown key %.60q; write %q", key, known[i])
		case member.Value.Value.Kind() != 'n':
			err = fields[known[i]](key, member.Value)
		}
		if _, placed := errors.AsType[misplaced](err); placed {
			return err
		} else if err != nil {
			return misplaced{err, member.Name.StartOffset}
		}
	}
	return nil
}

func text[T ~string](into *T) field      { return scalar(into, "a string") }
func flag[T bool | *bool](into *T) field { return scalar(into, "true or false") }

// scalar is a field with one value. An empty value says nothing.
func scalar[T comparable](into *T, kind string) field {
	return func(key string, value hujson.Value) error {
		var given, empty T
		switch {
		case json.Unmarshal(value.Pack(), &given) != nil:
			return fmt.Errorf("%s must be %s", key, kind)
		case given != empty && *into != empty && given != *into:
			return fmt.Errorf("%s is given twice, with different values", key)
		}
		*into = cmp.Or(given, *into)
		return nil
	}
}

// number takes 12, 12.0 and "12" alike.
func number(into *int) field {
	return func(key string, value hujson.Value) error {
		value.Value = hujson.Literal(strings.TrimSuffix(strings.Trim(strings.TrimSpace(value.String()), `"`), ".0"))
		return scalar(into, "a whole number")(key, value)
	}
}

func list(into *[]string) field {
	return func(key string, value hujson.Value) error {
		if *into != nil {
			return fmt.Errorf("%s is given twice", key)
		}
		return must(json.Unmarshal(value.Pack(), into) == nil, "%s must be a list of strings", key)
	}
}
