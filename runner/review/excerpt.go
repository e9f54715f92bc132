package review

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/review/patch"
)

var (
	generatedName = regexp.MustCompile(`(^|/)(vendor|node_modules|dist)/|(^|/)(go\.sum|go\.work\.sum|npm-shrinkwrap\.json)$|` +
		`[.-]lock(file|\.json|\.yaml)?$|\.(min\.(js|css)|map|snap|pb\.go)$|_pb2\.py$`)
	generatedMark = regexp.MustCompile(`(?m)^[ +]\W*(Code generated .* DO NOT EDIT|@generated)`)
)

// Excerpt returns as many whole files of the diff as fit in budget bytes, and
// the list of all. Lock files and generated files get only the room that the
// rest leave, and last come the files that an earlier pass has read.
func Excerpt(diff io.Reader, budget int, earlier Coverage) (text string, files []File, err error) {
	type piece struct {
		file int
		text string
	}
	const source, generated, read = 0, 1, 2
	var (
		ranks [3][]piece
		held  [3]int
	)
	for part, err := range patch.Files(diff) {
		if err != nil {
			return "", nil, err
		}
		// The name is cloned, or it would keep the file's whole text alive.
		name := strings.Clone(strings.ToValidUTF8(part.Path(), "\uFFFD"))
		// A file that changes type, as to a link, is in the diff twice.
		if len(files) == 0 || files[len(files)-1].Path != name {
			files = append(files, File{Path: name, Shown: true})
		}
		file, rank := &files[len(files)-1], source
		if file.Digest += digest(part); earlier.hasRead(*file) {
			rank = read
		} else if isGenerated(part) {
			rank = generated
		}
		if len(part.Text) > budget-held[rank] {
			file.Shown = false
			continue
		}
		held[rank] += len(part.Text)
		ranks[rank] = append(ranks[rank], piece{len(files) - 1, part.Text})
	}
	var out strings.Builder
	for _, p := range slices.Concat(ranks[:]...) {
		if len(p.text) <= budget-out.Len() {
			out.WriteString(p.text)
		} else {
			files[p.file].Shown = false
		}
	}
	return out.String(), files, nil
}

// digest is a cryptographic hash, since an equal one exempts a file from being read.
func digest(file patch.File) uint64 {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %o %t\n", file.OldName, file.NewMode, file.IsDelete)
	if file.IsBinary {
		fmt.Fprintln(hash, file.NewOIDPrefix)
	}
	for _, fragment := range file.TextFragments {
		fmt.Fprintln(hash, "@@", fragment.Comment)
		for _, line := range fragment.Lines {
			fmt.Fprint(hash, line)
		}
	}
	return binary.BigEndian.Uint64(hash.Sum(nil))
}

func isGenerated(file patch.File) bool {
	const opening = 1 << 10
	return generatedName.MatchString(file.Path()) || generatedMark.MatchString(file.Text[:min(len(file.Text), opening)])
}
