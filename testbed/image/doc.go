// Package image tests what moltenhub is shipped in.
//
// The Compose file is read with Compose's own loader, which needs no container
// engine. The tests behind the build tag "image" start the image with that
// file's options, through the engine in $CONTAINER_ENGINE (default: docker).
// run.sh builds the image with Podman and runs them, without pulling anything.
package image
