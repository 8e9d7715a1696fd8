package repo

// recent keeps the values that were used last, in two generations. The zero value is empty.
type recent[K comparable, V any] struct {
	newer, older map[K]V
	// weight is that of the values in newer.
	weight int
}

// load returns the value of a key, which it makes if it has none. A generation ends when its values weigh more than limit.
func (r *recent[K, V]) load(key K, limit int, weigh func(V) int, create func() (V, error)) (value V, err error) {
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
		*r = recent[K, V]{newer: map[K]V{}, older: r.newer}
	}
	r.newer[key] = value
	r.weight += weigh(value)
	return value, nil
}
