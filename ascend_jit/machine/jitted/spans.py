"""From a row of the log to the bytes that it touches."""

from ascend_jit.engine.compiler import inner
from ascend_jit.engine.memory import size_of, viewer
from ascend_jit.machine.jitted.records import Header, Row, SpanRecord

row_at, header_at, _span_at = viewer(Row), viewer(Header), viewer(SpanRecord)
ROW_BYTES, _HEADER_BYTES, _SPAN_BYTES = map(size_of, (Row, Header, SpanRecord))


@inner
def span_at(operation: int, number: int) -> SpanRecord:
    return _span_at(operation + _HEADER_BYTES + number * _SPAN_BYTES)


@inner
def place_of(row: Row, number: int) -> tuple[int, int, int, int]:
    """A span's start, end, pitch and width."""
    span, at = span_at(row.operation, number), row.operands
    address = (at.target, at.first, at.second, at.bias, at.quant)[span.operand]
    return address + span.start, address + span.end, span.pitch, span.width
