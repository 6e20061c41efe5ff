//go:build !(linux && amd64)

package hotseat

func connect() bool { return false }

func notify(*point, string) {}
