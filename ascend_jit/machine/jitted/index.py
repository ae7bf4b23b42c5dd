"""The ledger's index: filing strided ranges, and finding the ones that meet another.

A search costs little more than the ranges that lie nearby. A range is (start, end, pitch, width).
"""

from numba import int64

from ascend_jit.engine.compiler import entry_point, inner
from ascend_jit.engine.memory import read_int64, size_of, viewer, write_int64, zero_bytes
from ascend_jit.machine.jitted.records import Book, Cell, Entry, Level

Range = tuple[int, int, int, int]
book_at, entry_at, _level_at, _cell_at = viewer(Book), viewer(Entry), viewer(Level), viewer(Cell)
_NODE_BYTES = size_of(Entry)
_MAX_LEVELS = 128  # after these, a range of a new pitch is filed as if it had no gaps
_CELLS_TRIED, _ENTRIES_TRIED = 64, 8  # when filing; to miss one costs only memory


@inner
def _may_meet(a: Range, b: Range) -> bool:
    if a[1] <= b[0] or b[1] <= a[0]:
        return False
    shift = (b[0] - a[0]) % a[2]
    return a[2] != b[2] or shift < a[3] or shift + b[3] > a[2]


@inner
def meets(a: Range, b: Range) -> bool:
    """Whether two ranges share a byte."""
    if not _may_meet(a, b):
        return False
    if a[2] < b[2]:  # so that `a` has fewer runs where the two overlap
        a, b = b, a
    start = a[0] + max((b[0] - a[0] - a[3]) // a[2] + 1, 0) * a[2]
    while start < min(a[1], b[1]):
        other = b[0] + max((start - b[0] - b[3]) // b[2] + 1, 0) * b[2]
        if other < min(start + a[3], b[1]):
            return True
        start += a[2]
    return False


@inner
def contains(a: Range, b: Range) -> bool:
    fits_a_run = a[2] == b[2] and (b[0] - a[0]) % a[2] + b[3] <= a[3]
    return a[0] <= b[0] and b[1] <= a[1] and (a[2] == a[3] or fits_a_run)


@inner
def _bucket(book: Book, level: int, row: int, column: int) -> int:
    mixed = ((level + row * 0x2545F491) * 0x9E3779B1 + column) * 0x2545F4914F6CDD1D
    return book.buckets + 8 * (mixed >> 32 & book.bucket_count - 1)


@inner
def _cells_near(level: Level, start: int, end: int, width: int) -> Range:
    """The first row and the number of rows, and the same for columns, which wrap around."""
    row = max(start - level.longest + 1, level.low) >> level.shift
    rows = max((min(end, level.high) - 1 >> level.shift) - row + 1, 0)
    shift = level.column_shift
    columns = (level.pitch - 1 >> shift) + 1
    first = (start - level.widest + 1) % level.pitch
    last = first + level.widest + width - 2
    if last - first + 1 >= level.pitch:
        return row, rows, 0, columns
    last_column = last >> shift if last < level.pitch else columns + (last - level.pitch >> shift)
    return row, rows, first >> shift, min(last_column - (first >> shift) + 1, columns)


@inner
def _search_cell(book: Book, cell: Cell, wanted: Range, since: int, every: int, found: int) -> int:
    pitch = _level_at(cell.level).pitch
    bounds = cell.low - cell.low % pitch + cell.left, cell.high, pitch, cell.right - cell.left
    address = cell.entries if cell.search != book.search and _may_meet(bounds, wanted) else 0
    cell.search = book.search
    while address and entry_at(address).serial > since:
        entry = entry_at(address)
        if meets((entry.start, entry.end, entry.pitch, entry.width), wanted):
            entry.next_found, found = found, address
            if not every:
                break
        address = entry.older
    return found


@inner
def _search_level(book: Book, at: int, wanted: Range, since: int, every: int, found: int) -> int:
    """Visit the cells near the whole range, or near each run, or else all: whichever are fewest."""
    level, (start, end, pitch, width) = _level_at(at), wanted
    pieces, length = 1, end - start
    reach = width if pitch % level.pitch == 0 else length
    _, rows, _, columns = _cells_near(level, start, end, reach)
    runs = (length - width) // pitch + 1
    visits = rows * columns
    run_visits = runs * ((width >> level.shift) + 2) * _cells_near(level, start, end, width)[3]
    if run_visits < visits:
        visits, pieces, length, reach = run_visits, runs, width, width
    if level.cell_count <= visits:
        address, pieces = level.cells, 0
        while address:
            found = _search_cell(book, _cell_at(address), wanted, since, every, found)
            address = _cell_at(address).next_in_level
    all_columns = (level.pitch - 1 >> level.column_shift) + 1
    for piece in range(pieces):
        first = start + piece * pitch
        top, rows, left, columns = _cells_near(level, first, first + length, reach)
        for visit in range(rows * columns):
            row, column = top + visit // columns, (left + visit % columns) % all_columns
            address = read_int64(_bucket(book, at, row, column))
            while address:
                cell = _cell_at(address)
                if cell.level == at and cell.row == row and cell.column == column:
                    found = _search_cell(book, cell, wanted, since, every, found)
                address = cell.next
    return found


@inner
def search(book: Book, wanted: Range, modes: int, since: int, every: int) -> int:
    """The first of a list of entries that meet a range: `every` one, or each cell's newest."""
    book.search += 1
    address = book.levels
    found: int = int64(0)  # a literal would compile the callees twice
    while address:
        level = _level_at(address)
        if modes >> level.mode & 1 and level.low < wanted[1] and wanted[0] < level.high:
            found = _search_level(book, address, wanted, since, every, found)
        address = level.next
    return found


@inner
def new_node(book: Book) -> int:
    address = book.spare
    if address:
        book.spare = entry_at(address).older
    else:
        address = book.free
        book.free += _NODE_BYTES
    zero_bytes(address, _NODE_BYTES)
    return address


@inner
def _bits_in(value: int) -> int:
    bits = 0
    while value >> bits:
        bits += 1
    return bits


@inner
def _level_for(book: Book, mode: int, where: Range) -> int:
    start, end, pitch, width = where
    shift, address = _bits_in(end - start - 1), book.levels
    if pitch == width or book.level_count >= _MAX_LEVELS:
        pitch = width = 1
    key = mode, pitch, shift, _bits_in(width - 1)
    level = _level_at(address)
    while address and (level.mode, level.pitch, level.shift, level.column_shift) != key:
        address = level.next
        level = _level_at(address)
    if not address:
        address = new_node(book)
        level = _level_at(address)
        level.mode, level.pitch, level.shift, level.column_shift = key
        level.low, level.next, book.levels = start, book.levels, address
        book.level_count += 1
    level.low, level.high = min(level.low, start), max(level.high, end)
    level.longest, level.widest = max(level.longest, end - start), max(level.widest, width)
    return address


@inner
def _cell_for(book: Book, at: int, actor: int, where: Range) -> Cell:
    level, (start, end, _, width) = _level_at(at), where
    left = start % level.pitch
    row, column = start >> level.shift, left >> level.column_shift
    bucket = _bucket(book, at, row, column)
    address, tries = read_int64(bucket), _CELLS_TRIED
    cell = _cell_at(address)
    while address and (cell.level, cell.row, cell.column, cell.actor) != (at, row, column, actor):
        address, tries = cell.next if tries else 0, tries - 1
        cell = _cell_at(address)
    if not address:
        address = new_node(book)
        cell = _cell_at(address)
        cell.level, cell.row, cell.column, cell.actor = at, row, column, actor
        cell.low, cell.left, cell.next = start, left, read_int64(bucket)
        write_int64(bucket, address)
        cell.next_in_level, level.cells = level.cells, address
        level.cell_count += 1
        book.cell_count += 1
    cell.low, cell.high, cell.left = min(cell.low, start), max(cell.high, end), min(cell.left, left)
    cell.right = max(cell.right, left + (width if level.pitch > 1 else 1))
    return cell


@inner
def file_access(book: Book, where: Range, mode: int, actor: int, lane: int, bias: int) -> bool:
    """Make `book.latest`, in place of the same pipe's earlier entries that it contains.

    Returns whether one of those had these bytes already.
    """
    cell = _cell_for(book, _level_for(book, mode, where), actor + lane, where)
    book.latest = new_node(book)
    last = entry_at(book.latest)
    last.start, last.end, last.pitch, last.width = where
    last.mode, last.actor, last.lane, last.bias, last.is_global = mode, actor, lane, bias, 1
    last.older, cell.entries = cell.entries, book.latest
    is_known, tries = False, _ENTRIES_TRIED
    while last.older and tries:
        address = last.older
        entry = entry_at(address)
        earlier = entry.start, entry.end, entry.pitch, entry.width
        is_known |= contains(earlier, where)
        if entry.bias == bias and contains(where, earlier):
            last.older, entry.older, book.spare = entry.older, book.spare, address
            entry_at(book.latest).replaces = 1
        else:
            last, tries = entry, tries - 1
    return is_known


@inner
def refile(book: Book) -> None:
    """Spread the cells over a new set of buckets."""
    book.filed_count, at = book.bucket_count, book.levels
    while at:
        address = _level_at(at).cells
        while address:
            cell = _cell_at(address)
            bucket = _bucket(book, at, cell.row, cell.column)
            cell.next = read_int64(bucket)
            write_int64(bucket, address)
            address = cell.next_in_level
        at = _level_at(at).next


@entry_point
def find(book: int, start: int, end: int, pitch: int, width: int, modes: int, since: int) -> int:
    return search(book_at(book), (start, end, pitch, width), modes, since, every=int64(1))


@entry_point
def first_gap(book: int, start: int, end: int, pitch: int, width: int, modes: int) -> int:
    """The first address of a range that no access covers, or 0.

    It follows one run from access to access, and skips the runs that those cover as well.
    """
    none, one = int64(0), int64(1)
    while start + width <= end:
        at, stop, runs = start, start + width, end - start
        while at < stop:
            furthest, its_runs = at, 1
            address = search(book_at(book), (at, at + 1, one, one), modes, none, none)
            while address:
                entry = entry_at(address)
                reach = min(at - (at - entry.start) % entry.pitch + entry.width, stop)
                if reach > furthest:
                    is_in_step = entry.pitch == entry.width or pitch % entry.pitch == 0
                    furthest = reach
                    its_runs = (entry.end - reach) // pitch + 1 if is_in_step else 1
                address = entry.next_found
            if furthest == at:
                return at
            at, runs = furthest, min(runs, its_runs)
        start += runs * pitch
    return 0
