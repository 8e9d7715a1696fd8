package repo

// recentCache keeps the values that were used last. It approximates an LRU cache with two maps: when the newer one is full, it
// becomes the older one, whose values are dropped. The zero value is empty.
type recentCache[K comparable, V any] struct {
	newer, older map[K]V
	// weight is that of the values in newer.
	weight int
}

// load returns the value of a key, and calls create if there is none. The newer map is full when its values weigh more than
// limit.
func (r *recentCache[K, V]) load(key K, limit int, weigh func(V) int, create func() (V, error)) (value V, err error) {
	value, found := r.newer[key]
	if found {
		return value, nil
	}
	if value, found = r.older[key]; !found {
		if value, err = create(); err != nil {
			return value, err
		}
	}
	if r.newer == nil || r.weight > limit {
		*r = recentCache[K, V]{newer: map[K]V{}, older: r.newer}
	}
	r.newer[key] = value
	r.weight += weigh(value)
	return value, nil
}
