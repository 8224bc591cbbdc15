package partner

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/retry/incident"
)

// A Server puts a partner behind HTTP, and books the time that passes between calls. Commands and
// Go tests both go through it, so that one client gets one verdict.
type Server struct {
	*Partner
	// Over is closed when the candidate must be stopped.
	Over chan struct{}
	// Served, if set, is told of each attempt.
	Served func(Answer)

	clock   Clock
	maxHang time.Duration
	advice  string
	once    sync.Once

	timing   sync.Mutex
	mark     time.Time // time up to here is booked; zero until there is something to time
	calendar time.Time // the candidate's own present, if it is not time.Now
}

// NewServer serves a partner where time.Now reads the given clock. A candidate that waits longer
// than maxHang for an answer breaks the time box, and is given the advice.
func NewServer(p *Partner, clock Clock, maxHang time.Duration, advice string) *Server {
	s := &Server{Partner: p, Over: make(chan struct{}), clock: clock, maxHang: maxHang, advice: advice}
	if clock == Frozen { // on the real clock, the time before the first call is a program's start-up
		s.mark = time.Now()
	}
	return s
}

// End stops the run, as Partner.Stop does, and closes Over.
func (s *Server) End(reason string) {
	s.Stop(reason)
	s.once.Do(func() { close(s.Over) })
}

// Book passes the time since it was last called to the partner.
func (s *Server) Book() {
	s.timing.Lock()
	defer s.timing.Unlock()
	s.book()
}

func (s *Server) book() {
	if now := time.Now(); !s.mark.IsZero() && now.After(s.mark) {
		s.Pass(s.clock, now.Sub(s.mark))
		s.mark = now
	}
}

// Skip leaves a stretch of time unbooked, because the partner has been told of it in another way.
// If it is still to come, it starts now.
func (s *Server) Skip(d time.Duration) {
	s.timing.Lock()
	defer s.timing.Unlock()
	if !s.mark.IsZero() {
		s.mark = s.mark.Add(d)
	}
}

// SetCalendar gives the present of a candidate that keeps its own, for the dates that it is served.
func (s *Server) SetCalendar(now time.Time) {
	s.timing.Lock()
	defer s.timing.Unlock()
	s.calendar = now
}

// Attempt makes a call that is answered at once, even with a timeout. Its results are those of Call.
func (s *Server) Attempt(request Request) (Answer, bool) { return s.attempt(request, false) }

func (s *Server) attempt(request Request, mayHang bool) (Answer, bool) {
	s.timing.Lock()
	defer s.timing.Unlock()
	s.book()
	s.mark = time.Now()
	request.Now = s.calendar
	if request.Now.IsZero() {
		request.Now = s.mark
	}
	answer, ok := s.Call(request)
	if !ok {
		s.End("")
		return answer, false
	}
	if mayHang && answer.Error == incident.Timeout {
		s.note(func(*Record) { s.hanging = answer.Attempt })
	}
	if s.Served != nil {
		s.Served(answer)
	}
	return answer, true
}

// IsHanging says whether the candidate is still waiting for the answer to an attempt.
func (s *Server) IsHanging(attempt int) (hanging bool) {
	s.note(func(*Record) { hanging = s.hanging == attempt })
	return hanging
}

// ServeHTTP takes any request for an attempt.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, ok := s.attempt(s.ReadRequest(r), true)
	switch {
	case !ok:
		panic(http.ErrAbortHandler) // to return would be to answer 200
	case answer.Error == incident.Timeout:
		s.hang(r, answer.Attempt)
		panic(http.ErrAbortHandler)
	case answer.Error == incident.Reset:
		reset(w)
	default:
		for name, values := range answer.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(answer.Status)
		_, _ = io.WriteString(w, answer.Text())
	}
}

// hang says nothing until the candidate gives the attempt up.
func (s *Server) hang(r *http.Request, attempt int) {
	select {
	case <-r.Context().Done():
	case <-time.After(s.maxHang):
		if s.IsHanging(attempt) {
			s.Book()
			s.End(fmt.Sprintf("it waited %v for an answer that never came; %s", s.maxHang, s.advice))
		}
		<-r.Context().Done()
	}
	s.timing.Lock()
	defer s.timing.Unlock()
	if s.IsHanging(attempt) {
		s.book()
		s.note(func(*Record) { s.hanging = 0 })
	}
}

func reset(w http.ResponseWriter) {
	connection, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	if tcp, ok := connection.(interface{ SetLinger(int) error }); ok {
		_ = tcp.SetLinger(0) // so that Close sends RST
	}
	connection.Close()
}
