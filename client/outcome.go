package client

import "github.com/quorate/quorate/api"

// unknownOutcome is [api.ErrOutcomeUnknown], and also the context's error if that was its cause.
type unknownOutcome struct {
	err   *api.Error
	cause error
}

func (u *unknownOutcome) Error() string { return u.err.Error() }

func (u *unknownOutcome) Unwrap() []error {
	if _, coded := u.cause.(*api.Error); coded { //nolint:errorlint // only a bare one has a code that would contradict
		return []error{u.err}
	}
	return []error{u.err, u.cause}
}

func reason(err error) string {
	if e, coded := err.(*api.Error); coded { //nolint:errorlint // a wrapped one needs its context
		return e.Message
	}
	return err.Error()
}
