# The ways to cut a node in two.
#
# A feature's *levels* are its distinct values in the node. A cut is a feature and a *choice*:
# - of a few categories, a mask of the levels that go left;
# - otherwise how many levels go left, in order of value or, for categories, of mean target;
# - or minus that number, if missing numbers, which are the last level, go left too.

cpdef enum:
    MOST_SUBSET_LEVELS = 8

cdef enum:
    FAR_ROWS = 20000  # so many rows do not fit the cache, so they are fetched ahead
    AHEAD = 16

cdef struct Cut:
    int feature
    int choice
    double gain  # in squared error, even in a tree that chooses: its own loss is often flat
    double share  # of the weight, on the left
    double losses[2]
    int rows[2]
    uint64_t keys[2]

cdef struct Level:
    int start  # in the feature's order
    int rows
    uint64_t key


cdef class Cutter:
    """Lists and makes cuts. `categories` has each feature's number of them, or 0 for numbers."""

    cdef const double[:, ::1] states, sums
    cdef const int[::1] categories
    cdef const uint64_t[::1] keys
    cdef Loss loss
    cdef int features
    cdef vector[Level] levels
    cdef vector[double] level_sums, running
    cdef vector[pair[double, int]] ranked
    cdef vector[uint8_t] is_left
    cdef double* total
    cdef double* left
    cdef double* right
    cdef uint64_t node_key
    cdef int node_rows
    cdef double node_spread, node_loss, node_rounding
    cdef Cut best

    def __init__(self, states, categories, sums, keys, chooses):
        self.states = states
        self.categories = categories
        self.sums = sums
        self.keys = keys
        self.features = states.shape[1]
        self.loss = Loss(sums.shape[1], chooses)
        self.is_left.resize(len(states))
        self.running.resize(3 * self.loss.width)
        self.total = self.running.data()
        self.left = self.total + self.loss.width
        self.right = self.left + self.loss.width

    def best_cut(self, const int[:, ::1] orders):
        """Return a node's loss, and the gain, feature and choice of the cut that gains most.

        The feature is -1 if the node cannot be cut, or has no loss.
        """
        with nogil:
            self.list_cuts(&orders[0, 0], orders.shape[1], NULL)
        return self.node_loss, self.best.gain, self.best.feature, self.best.choice

    def divide(self, const int[:, ::1] orders, int feature, int choice):
        """Return a cut as (feature, threshold, is missing left, categories left), and its sides.

        Values that the node lacks go with the side that has more rows.
        """
        cdef int rows = orders.shape[1], count, place, row
        cdef double threshold = -INFINITY, value
        with nogil:
            count = self.mark(&orders[0, 0], rows, feature, choice)
        is_missing_left = 2 * count > rows
        goes_left = np.full(self.categories[feature], is_missing_left)
        for place in range(self.levels.size()):
            row = orders[feature, self.levels[place].start]
            value = self.states[row, feature]
            if self.categories[feature]:
                goes_left[<int>value] = self.is_left[row]
            elif value == INFINITY:
                is_missing_left = self.is_left[row] != 0
            elif self.is_left[row]:
                threshold = value
        divided = np.empty(<size_t>rows * self.features + 1, np.intc)
        cdef int[::1] both = divided
        cdef size_t border = <size_t>count * self.features
        with nogil:
            self.partition(&orders[0, 0], rows, &both[0], &both[border])
        split = feature, threshold, is_missing_left, tuple(goes_left.tolist())
        left = divided[:border].reshape(self.features, count)
        right = divided[border : len(divided) - 1].reshape(self.features, rows - count)
        return split, left, right

    cdef inline uint64_t key_of(self, const int* order, int rows) noexcept nogil:
        cdef uint64_t key = 0
        cdef int place
        for place in range(rows):
            key += self.keys[order[place]]
        return key

    @cython.final
    cdef inline int find_levels(self, const int* orders, int rows, int feature) noexcept nogil:
        cdef const int* order = orders + <size_t>feature * rows
        cdef const double* values = &self.states[0, feature]
        cdef const double* sums = &self.sums[0, 0]
        cdef size_t width = self.loss.width, stride = self.features
        cdef int place, start = 0, count = 0
        cdef double value
        cdef double* level_sums
        cdef uint64_t key
        if self.level_sums.size() < rows * width:
            self.level_sums.resize(rows * width)
        self.levels.clear()
        while start < rows:
            value = values[order[start] * stride]
            level_sums = &self.level_sums[count * width]
            for place in range(width):
                level_sums[place] = 0
            key = 0
            place = start
            while place < rows and values[order[place] * stride] == value:
                if rows > FAR_ROWS and place + AHEAD < rows:
                    prefetch(values + order[place + AHEAD] * stride)
                    prefetch(sums + order[place + AHEAD] * width)
                add(self.loss, level_sums, sums + order[place] * width, 1)
                key += self.keys[order[place]] if self.keys.shape[0] else 0
                place += 1
            self.levels.push_back(Level(start, place - start, key))
            start = place
            count += 1
        if self.categories[feature] and count > MOST_SUBSET_LEVELS:
            self.sort_levels()
        return count

    @cython.final
    cdef void sort_levels(self) noexcept nogil:
        """Order categories by the mean of the target on which they differ most."""
        cdef int width = self.loss.width, count = self.levels.size(), target, widest = 1, level
        cdef vector[Level] levels = self.levels
        cdef vector[double] sums
        cdef double squares, weight, total, most = -INFINITY
        sums.assign(self.level_sums.data(), self.level_sums.data() + count * width)
        for target in range(1, width - 1):
            squares = weight = total = 0
            for level in range(count):
                squares += sums[level * width + target] ** 2 / sums[level * width]
                weight += sums[level * width]
                total += sums[level * width + target]
            if squares - total * total / weight > most:
                most = squares - total * total / weight
                widest = target
        self.ranked.resize(count)
        for level in range(count):
            self.ranked[level].first = sums[level * width + widest] / sums[level * width]
            self.ranked[level].second = level
        sort(self.ranked.begin(), self.ranked.end())
        for level in range(count):
            target = self.ranked[level].second
            self.levels[level] = levels[target]
            memcpy(&self.level_sums[level * width], &sums[target * width], width * sizeof(double))

    @cython.final
    cdef void list_cuts(self, const int* orders, int rows, vector[Cut]* cuts) noexcept nogil:
        """Find the node's `total` and `best` cut, and list all its cuts unless `cuts` is NULL."""
        cdef Cut cut
        cdef int feature, count, level, mask, last
        self.best.feature = -1
        self.best.gain = -INFINITY
        self.node_rows = rows
        self.node_key = self.key_of(orders, rows) if cuts else 0
        memset(self.total, 0, self.loss.width * sizeof(double))
        for level in range(rows):
            add(self.loss, self.total, &self.sums[orders[level], 0], 1)
        self.node_spread = spread_of(self.loss, self.total)
        self.node_loss = loss_of(self.loss, self.total)
        self.node_rounding = rounding_of(self.loss, self.total)
        if self.node_loss <= self.node_rounding:
            self.node_loss = 0
            return
        for feature in range(self.features):
            if cuts == NULL and self.scan_numbers(orders + <size_t>feature * rows, rows, feature):
                continue
            count = self.find_levels(orders, rows, feature)
            if self.categories[feature] and count <= MOST_SUBSET_LEVELS:
                for mask in range(1, 1 << (count - 1)):
                    self.start_cut(&cut, feature)
                    for level in range(count):
                        if mask >> level & 1:
                            self.move_left(&cut, level)
                    self.note(&cut, mask, cuts)
                continue
            self.start_cut(&cut, feature)
            for level in range(count - 1):
                self.move_left(&cut, level)
                self.note(&cut, level + 1, cuts)
            last = orders[<size_t>feature * rows + rows - 1]
            if self.states[last, feature] == INFINITY:
                self.start_cut(&cut, feature)
                self.move_left(&cut, count - 1)
                for level in range(count - 2):
                    self.move_left(&cut, level)
                    self.note(&cut, -level - 1, cuts)

    @cython.final
    cdef bint scan_numbers(self, const int* order, int rows, int feature) noexcept nogil:
        """Update `best` without listing levels, in the usual case. Say whether it is that."""
        cdef const double* values = &self.states[0, feature]
        cdef const double* sums = &self.sums[0, 0]
        cdef size_t stride = self.features
        cdef bint has_missing = values[order[rows - 1] * stride] == INFINITY
        if self.loss.width > 3 or self.categories[feature] or has_missing:
            return False
        cdef double weight = 0, target = 0, spread, most = self.best.gain + self.node_spread
        cdef double all_weight = self.total[0], all_target = self.total[1]
        cdef int place, levels = 0, choice = 0
        cdef size_t row, ahead
        for place in range(rows - 1):
            ahead = order[min(place + AHEAD, rows - 1)]
            prefetch(values + ahead * stride)
            prefetch(sums + 3 * ahead)
            row = order[place]
            weight += sums[3 * row]
            target += sums[3 * row + 1]
            if values[row * stride] < values[order[place + 1] * stride]:
                levels += 1
                spread = target**2 / weight + (all_target - target) ** 2 / (all_weight - weight)
                if spread > most and weight < all_weight:
                    most = spread
                    choice = levels
        if choice:
            self.best.feature = feature
            self.best.choice = choice
            self.best.gain = most - self.node_spread
        return True

    @cython.final
    cdef inline void start_cut(self, Cut* cut, int feature) noexcept nogil:
        cut.feature = feature
        cut.rows[0] = 0
        cut.keys[0] = 0
        memset(self.left, 0, self.loss.width * sizeof(double))

    @cython.final
    cdef inline void move_left(self, Cut* cut, int level) noexcept nogil:
        cut.rows[0] += self.levels[level].rows
        cut.keys[0] += self.levels[level].key
        add(self.loss, self.left, &self.level_sums[<size_t>level * self.loss.width], 1)

    @cython.final
    cdef inline void note(self, Cut* cut, int choice, vector[Cut]* cuts) noexcept nogil:
        cdef int place
        for place in range(self.loss.width):
            self.right[place] = self.total[place] - self.left[place]
        cut.choice = choice
        cut.gain = spread_of(self.loss, self.left) + spread_of(self.loss, self.right)
        cut.gain -= self.node_spread
        if cuts == NULL:
            if cut.gain > self.best.gain:
                self.best = cut[0]
            return
        cut.share = self.left[0] / self.total[0]
        # Only a side's own sums can show that it has no loss.
        cut.losses[0] = max(loss_of(self.loss, self.left), self.node_rounding)
        cut.losses[1] = max(loss_of(self.loss, self.right), self.node_rounding)
        cut.rows[1] = self.node_rows - cut.rows[0]
        cut.keys[1] = self.node_key - cut.keys[0]
        cuts.push_back(cut[0])

    @cython.final
    cdef int mark(self, const int* orders, int rows, int feature, int choice) noexcept nogil:
        """Set `is_left` for the node's rows, and return how many go left."""
        cdef const int* order = orders + <size_t>feature * rows
        cdef int level, place, start, lefts = 0, count = self.find_levels(orders, rows, feature)
        cdef bint goes_left
        for level in range(count):
            if self.categories[feature] and count <= MOST_SUBSET_LEVELS:
                goes_left = choice >> level & 1
            else:
                goes_left = level < abs(choice) or (choice < 0 and level == count - 1)
            start = self.levels[level].start
            for place in range(start, start + self.levels[level].rows):
                self.is_left[order[place]] = goes_left
            lefts += goes_left * self.levels[level].rows
        return lefts

    @cython.final
    cdef void partition(self, const int* orders, int rows, int* left, int* right) noexcept nogil:
        """Write the orders of the marked sides. `right` follows `left`, and has a spare entry."""
        cdef const uint8_t* is_left = self.is_left.data()
        cdef const int* end = orders + <size_t>rows * self.features
        cdef int* border = right
        cdef int row, goes_left
        while orders < end and left < border:  # both are written, to avoid a branch
            row = orders[0]
            goes_left = is_left[row]
            left[0] = right[0] = row
            left += goes_left
            right += 1 - goes_left
            orders += 1
        memcpy(right, orders, (end - orders) * sizeof(int))
