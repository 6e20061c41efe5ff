// The Go shapes of the causal benchmark. The arguments and the output are as ../work.h has them.
package main

import (
	"fmt"
	"os"
	"sort"
	"strconv"
	"time"
)

const (
	stepsInMicrosecond = 800
	blocks             = 12
	poolWorkers        = 4
	keptLists          = 256
	nodesInList        = 400
)

var (
	fasterName string
	speedup    float64
	grain      = 1.0
	runTime    time.Duration
	start      = time.Now()
	blockStart time.Time
	costs      []float64
	visits     int
)

func stepsOf(name string, microseconds float64) uint64 {
	if name == fasterName {
		microseconds *= 1 - speedup
	}
	return uint64(microseconds * grain * stepsInMicrosecond)
}

// middleMean leaves out the highest and the lowest quarter.
func middleMean(values []float64) (mean float64) {
	sort.Float64s(values)
	middle := values[len(values)/4 : len(values)-len(values)/4]
	for _, value := range middle {
		mean += value / float64(len(middle))
	}
	return mean
}

// visit ends the program once the time is up.
func visit() {
	progress()
	now := time.Now()
	if blockStart.IsZero() {
		if now.Sub(start) > runTime/5 {
			blockStart = now
		}
		return
	}
	visits++
	if now.Sub(blockStart) < runTime*4/5/blocks {
		return
	}
	costs = append(costs, float64(now.Sub(blockStart))/float64(visits))
	blockStart, visits = now, 0
	if now.Sub(start) > runTime {
		fmt.Printf("%.0f\n", middleMean(costs))
		os.Exit(0)
	}
}

// Each piece of work is a loop of one line, in a function of its name.

func leading(n uint64) (v uint64) {
	for ; n > 0; n, v = n-1, v*v+n { // WORK("leading")
	}
	return v
}

func rest(n uint64) (v uint64) {
	for ; n > 0; n, v = n-1, v*v+n { // WORK("rest")
	}
	return v
}

func trailing(n uint64) (v uint64) {
	for ; n > 0; n, v = n-1, v*v+n { // WORK("trailing")
	}
	return v
}

func pooled(n uint64) (v uint64) {
	for ; n > 0; n, v = n-1, v*v+n { // WORK("pooled")
	}
	return v
}

func merging(n uint64) (v uint64) {
	for ; n > 0; n, v = n-1, v*v+n { // WORK("merging")
	}
	return v
}

// Two goroutines work side by side on each item.
func channels() {
	jobs := make(chan bool)
	results := make(chan uint64)
	go func() {
		for range jobs {
			results <- leading(stepsOf("leading", 1200)) + rest(stepsOf("rest", 800))
		}
	}()
	others := make(chan bool)
	go func() {
		for range others {
			results <- trailing(stepsOf("trailing", 1550))
		}
	}()
	for {
		jobs <- true
		others <- true
		<-results
		<-results
		visit()
	}
}

type node struct {
	next   *node
	values [15]uint64
}

func makeList(value uint64) (list *node) {
	for i := 0; i < nodesInList; i++ {
		list = &node{next: list}
		list.values[0] = value
	}
	return list
}

// More workers than CPUs make lists, of which the newest stay alive for the collector to mark.
func pool() {
	results := make(chan *node, poolWorkers)
	for i := 0; i < poolWorkers; i++ {
		go func() {
			for {
				results <- makeList(pooled(stepsOf("pooled", 700)))
			}
		}()
	}
	kept := make([]*node, keptLists)
	for i := 0; ; i++ {
		list := <-results
		list.values[1] = merging(stepsOf("merging", 100))
		kept[i%keptLists] = list
		visit()
	}
}

func number(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	runTime = time.Duration(number(os.Args[2]) * float64(time.Second))
	if text := os.Getenv("GRAIN"); text != "" {
		grain = number(text)
	}
	if len(os.Args) == 5 {
		fasterName, speedup = os.Args[3], number(os.Args[4])
	}
	map[string]func(){"channels": channels, "pool": pool}[os.Args[1]]()
}
