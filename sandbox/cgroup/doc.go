// Package cgroup limits the memory, CPU and processes of a command on Linux.
//
// Each command gets a control group of its own, below the one that this process
// was started in, so whatever bounds the server bounds its commands too. Both
// versions of the kernel's interface are served. Version 1 has a hierarchy for
// each controller, and a group is a directory in each. Version 2 has one, and
// lets a group share out its resources only while it holds no process itself;
// the server therefore steps down into a group of its own, beside its commands.
//
// A group's name says which process made it, so that a later one can remove
// what a crash left behind.
package cgroup
