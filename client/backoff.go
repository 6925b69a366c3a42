package client

import (
	"math/rand/v2"
	"time"
)

// backoff stretches the pauses before dialling after each attempt that led nowhere. Opening a
// connection costs a node as much as many calls, so thousands of clients that kept trying at
// full speed would keep a slow leader slow.
type backoff struct {
	extra time.Duration
	last  time.Time // when an attempt was last wasted
}

const (
	longestBackoff = 2 * time.Second
	forgiveAfter   = 30 * time.Second
)

// wasted notes an attempt that failed, or a doubt about a leader that then answered.
func (b *backoff) wasted(now time.Time, took time.Duration) {
	next := min(max(2*b.pause(now), took, redialAfter), longestBackoff)
	b.extra, b.last = next-rand.N(next/4), now // so that clients drift apart
}

// pause returns what to add to a pause.
func (b *backoff) pause(now time.Time) time.Duration {
	if now.Sub(b.last) > forgiveAfter {
		return 0
	}
	return b.extra
}
