package api

// The operations of search.
var (
	OpCPGQuery = declare[CPGQuery, SearchResults](Op{
		Code: 230, Name: "cpg_query", Kind: OnLeader, Who: Everyone, CLI: "search", Tools: RadioTools,
		Doc: "Search the tasks, messages, results and notes that you may see, best first. get_nodes has their full text.",
	})
	// OpStoreEmbeddings gives nodes the vectors that the leader has fetched for them.
	OpStoreEmbeddings = declare[StoreEmbeddings, None](Op{Code: 231, Name: "store_embeddings", Kind: Write, Grows: true})
)

// DefaultSearchResults is how many results a search gives unless it asks for another number.
const DefaultSearchResults = 20

// SessionScope says whose records a search covers.
type SessionScope string

// CurrentSession is the one scope that narrows a search: projects are isolated, so all means project.
const CurrentSession SessionScope = "current"

// Values lists the scopes.
func (SessionScope) Values() []string { return []string{"current", "project", "all"} }

// CPGQuery says what to search for.
type CPGQuery struct {
	Query        string       `cbor:"1,keyasint,omitempty" is:"required,max=2000,arg" doc:"Words to look for. A record needs only one of them, and ranks higher with more."`
	NodeTypes    []NodeType   `cbor:"2,keyasint,omitempty" is:"max=20" doc:"Only records of these types; by default all but TIP."`
	SessionScope SessionScope `cbor:"3,keyasint,omitempty" doc:"current keeps to the session that you joined, if any; by default the whole project."`
	MaxResults   int          `cbor:"4,keyasint,omitempty" is:"max=1000" doc:"The most results to return; 20 by default."`
}

// SearchResults is the result of [CPGQuery].
type SearchResults struct {
	Results []SearchResult `cbor:"1,keyasint,omitempty" doc:"What was found, best first."`
	SearchNotes
}

// SearchNotes say how a search was made. Their CBOR keys start at 30.
type SearchNotes struct {
	Mode    string `cbor:"30,keyasint,omitempty" doc:"text, or hybrid if vectors took part."`
	Warning string `cbor:"31,keyasint,omitempty" doc:"Why vectors did not take part, though the cluster is set up for them."`
}

// SearchResult is one record that a search found.
type SearchResult struct {
	NodeID    string   `cbor:"1,keyasint,omitempty" is:"column" doc:"The record's id."`
	NodeType  NodeType `cbor:"2,keyasint,omitempty" is:"column" doc:"What it is."`
	Snippet   string   `cbor:"3,keyasint,omitempty" is:"column" doc:"A line of its text, around the match."`
	Score     float64  `cbor:"4,keyasint,omitempty" doc:"How well it matches, against the other results of this search."`
	Status    string   `cbor:"5,keyasint,omitempty" doc:"Where it stands."`
	SessionID string   `cbor:"6,keyasint,omitempty" doc:"The session that it was made in."`
	ThreadID  string   `cbor:"7,keyasint,omitempty" doc:"The thread of a message."`
	Provenance
}

// StoreEmbeddings carries vectors by the project and seq of their nodes.
type StoreEmbeddings struct {
	Seqs       []int64     `cbor:"1,keyasint,omitempty"`
	Embeddings []Embedding `cbor:"2,keyasint,omitempty"`
	Projects   []string    `cbor:"3,keyasint,omitempty"`
}

// Embedding is what one model made of one text.
type Embedding struct {
	Model      string `cbor:"1,keyasint,omitempty"`
	TextDigest []byte `cbor:"2,keyasint,omitempty"`
	Vector     []byte `cbor:"3,keyasint,omitempty"`
}
