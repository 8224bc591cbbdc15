package symbolic

// Work is counted in edges visited. These are what other things cost, roughly, in that unit.
const (
	nodeWork  = 24
	learnWork = 128
)

// A meter counts the work of a search. Choices that rest on it, and never on time, are the same on any machine.
type meter struct {
	work, nextPoll, pollEvery int
	// poll is called now and then in every long operation, and reserve before memory grows. Both may abort.
	poll    func()
	reserve func(bytes int)
	// heed aborts if the context has ended. It costs next to nothing.
	heed func()
}

func (m *meter) spend(work int) {
	m.work += work
	if m.work > m.nextPoll {
		m.pollNow()
	}
}

func (m *meter) pollNow() {
	m.nextPoll = m.work + m.pollEvery
	m.poll()
}
