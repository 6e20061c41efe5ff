//go:build !coz

package main

import "hotseat"

func progress() {
	hotseat.NamedProgress("item")
}
