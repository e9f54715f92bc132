package markdown

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReferencesAreThoseAReaderSees(t *testing.T) {
	const a = "https://example.com/a"
	image, link := []Reference{{a, true}}, []Reference{{a, false}}
	for md, want := range map[string][]Reference{
		"\ufeff![x](" + a + ")\r\n":                   image,
		"![x][1]\n\n[1]: " + a:                        image,
		`<IMG Width="50%" SRC="` + a + `">`:           image,
		"[log](" + a + ")":                            link,
		"See " + a + ".":                              link,
		"[1]: " + a:                                   nil,
		"<!-- ![x](" + a + ") -->":                    nil,
		"`![x](" + a + ")`":                           nil,
		"```\n![x](" + a + ")\n```":                   nil,
		`<img height="0px" src="` + a + `">`:          nil,
		`<template><img src="` + a + `"></template>`:  nil,
		"| a |\n|---|\n| b | ![surplus](" + a + ") |": nil,
	} {
		if diff := cmp.Diff(want, References(md)); diff != "" {
			t.Errorf("References(%q) (-want +got):\n%s", md, diff)
		}
	}
}
