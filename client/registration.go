package client

import (
	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/api/wire"
)

// awaitsRegistration reports whether the call is a write that has no client id in its ticket yet.
func (f *flight) awaitsRegistration() bool { return f.ticketed && f.frame.Ticket.Client == 0 }

// register asks the cluster for the id that makes each write happen once.
func (l *link) register() {
	l.registering = true
	l.addInternal(api.OpOpenClient.Op, api.None{})
}

// registered sends the writes that were held back for the client's id.
func (l *link) registered(registration *flight, r *wire.Reply) {
	var id api.ClientID
	err := api.Unpack(r.Body, &id)
	if r.Error != nil {
		err = r.Error
	}
	l.land(registration, nil, nil)
	l.clientID = id.ID
	for _, f := range l.inOrder() {
		switch {
		case !f.ticketed || f.sent:
		case err != nil:
			l.land(f, nil, err)
		default:
			l.send(f)
		}
	}
}

// reregister follows the cluster's having forgotten the client, and with it
// what became of the calls that it sent before.
func (l *link) reregister(f *flight) {
	if f.frame.Ticket.Client == l.clientID {
		l.clientID = 0
	}
	if f.unsure {
		l.land(f, nil, api.ErrOutcomeUnknown.With("the cluster has forgotten this client, so %s may have taken effect", f.op.Name))
		return
	}
	f.sent, f.frame.Ticket.Client = false, 0
	l.send(f)
}
