package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/client/ctxtime"
	"github.com/quorate/quorate/cluster/search/embed"
	"github.com/quorate/quorate/cluster/search/index"
	"github.com/quorate/quorate/fsm"
)

// How long the endpoint may take, and how long it is left alone after a failure.
const (
	queryTimeout = 2 * time.Second
	queryRest    = 5 * time.Second // after a query that timed out
	batchTimeout = 5 * time.Minute
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
)

// embedQuery returns a query's vector, or else nil and why.
func (s *Service) embedQuery(ctx context.Context, query string) ([]byte, api.SearchNotes) {
	if s.config.Endpoint == nil {
		return nil, api.SearchNotes{Mode: "text"}
	}
	why := "does not answer"
	if until := s.resting.Load(); until == nil || time.Now().After(*until) {
		ctx, cancel := context.WithTimeout(ctx, queryTimeout)
		defer cancel()
		vectors, err := s.config.Endpoint.Embed(ctx, query)
		if err == nil {
			return index.Quantise(vectors[0]), api.SearchNotes{Mode: "hybrid"}
		}
		if refusal, ok := errors.AsType[*embed.Refusal](err); ok {
			why = fmt.Sprintf("answered with the status %d", refusal.Status) // its message may show the key
		} else if ctx.Err() != nil {
			s.resting.Store(new(time.Now().Add(queryRest)))
		} else {
			why = "cannot be reached, or does not follow the API"
		}
	}
	return nil, api.SearchNotes{Mode: "text", Warning: "Only words were matched: the embeddings endpoint " + why + "."}
}

// keepEmbedding follows the feed, and commits a vector for each node that needs one. The vectors
// are in the state, so a new leader fetches only those that are missing.
func (s *Service) keepEmbedding(ctx context.Context) {
	for place, more := int64(0), true; ctx.Err() == nil && (more || await(ctx, s.indexed)); {
		var changes []fsm.NodeChange
		if changes, more = s.config.Machine.ChangedNodes(place); len(changes) > 0 {
			place = changes[len(changes)-1].Changed
		}
		changes = slices.DeleteFunc(changes, func(n fsm.NodeChange) bool { return !n.NeedsVector(s.model) })
		for batch := range slices.Chunk(changes, embed.MaxTexts) {
			var vectors api.StoreEmbeddings
			s.persist(ctx, func() (err error) { vectors, err = s.embed(ctx, batch); return err })
			if len(vectors.Seqs) > 0 {
				s.persist(ctx, func() error { return s.config.Store(ctx, vectors) })
			}
		}
	}
}

func (s *Service) embed(ctx context.Context, batch []fsm.NodeChange) (r api.StoreEmbeddings, err error) {
	ctx, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	var texts []string
	for _, n := range batch {
		texts = append(texts, n.Text)
	}
	vectors, err := s.config.Endpoint.EmbedEach(ctx, texts)
	if err != nil {
		return r, err
	}
	for i, n := range batch {
		if vectors[i] == nil {
			s.config.Logger.Warn("the embeddings endpoint refuses a record, which only its words will find", "project", n.Project, "seq", n.Seq)
			continue
		}
		r.Projects, r.Seqs = append(r.Projects, n.Project), append(r.Seqs, n.Seq)
		r.Embeddings = append(r.Embeddings, n.Embedding(s.model, index.Quantise(vectors[i])))
	}
	return r, nil
}

// persist repeats step, ever more slowly, until it succeeds or ctx ends.
func (s *Service) persist(ctx context.Context, step func() error) {
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		err := step()
		if err == nil || ctx.Err() != nil {
			return
		}
		wait := pause
		if refusal, ok := errors.AsType[*embed.Refusal](err); ok {
			wait = max(pause, refusal.RetryAfter)
		}
		s.config.Logger.Warn("new records get no vectors for now", "error", err, "next_try", wait)
		ctxtime.Sleep(ctx, wait)
	}
}
