package cuda

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestForecastFollowsTheStream(t *testing.T) {
	const ms = time.Millisecond
	var f forecast
	start := time.Unix(1000, 0)
	f.add(start, 3*ms)
	first := f.milestone()
	f.add(start.Add(ms), 2*ms)
	second := f.milestone()
	assert.Equal(t, start.Add(3*ms), first.due())
	assert.Equal(t, start.Add(5*ms), second.due(), "queued behind the first")

	first.passed(start.Add(2 * ms))
	assert.Equal(t, start.Add(4*ms), second.due(), "the card was faster")
	second.passed(start.Add(9 * ms))
	assert.Equal(t, start.Add(4*ms), second.due(), "a late waiter tells nothing")

	f.add(start.Add(20*ms), ms)
	assert.Equal(t, start.Add(21*ms), f.milestone().due(), "the stream was idle")
}

func TestOnlyNearEventsArePolled(t *testing.T) {
	var far, near forecast
	far.add(time.Now(), time.Hour)
	for _, m := range []milestone{{}, far.milestone()} {
		done, err := m.approach(func() (bool, error) { return true, nil })
		require.NoError(t, err)
		assert.False(t, done)
	}
	near.add(time.Now(), time.Millisecond)
	done, err := near.milestone().approach(func() (bool, error) { return false, nil })
	require.NoError(t, err)
	assert.False(t, done, "polling ends by itself")
}
