// A message that a core has sent before is answered here, without Python.
//
// cxx/running/repeats.py decides which may be, and makes their records. A repeat adds the same rows
// to the log, perhaps at other addresses, and Python takes those in before the core's next message.
#include <string.h>

#include "runtime.h"

namespace ascend_jit {
namespace {

constexpr size_t rowWords = 12, timeWord = 4, firstAddressWord = 7;  // as machine/cores.py has them
constexpr size_t maxRows = 1024;

// How far one of the message's tensors may lie from where it first was, in bytes.
struct Leeway {
    int64_t offset;   // its first, in elements
    int64_t operand;  // that it is in the row
    int64_t low, high;
    int64_t period, phase, room;  // (distance + phase) % period must not exceed room
};

// The state in which the queue of one of its tensors must be, so that the tensor is not a freed
// one.
struct Guard {
    const int64_t* state;
    int64_t value;
};

// Its guards, key, leeways, rows and reply follow it, in that order.
struct Repeat {
    const Repeat* next;
    int64_t* state;  // all else that it depends on and changes, as one number
    int64_t before, after;
    size_t rowCount, keyWords, guardCount;
};

int64_t pendingRows[maxRows][rowWords];
size_t pendingCount;

bool isWithin(const Leeway& leeway, const Word& tensor, int64_t& distance)
{
    constexpr int64_t far = int64_t{1} << 48;
    const auto elements = static_cast<int64_t>(tensor.bits - static_cast<uint64_t>(leeway.offset));
    if (elements == 0 || elements < -far || elements > far) {
        distance = 0;
        return elements == 0;
    }
    const int64_t bits = elements * tensor.size;
    distance = bits / 8;
    if (bits % 8 != 0 || distance < leeway.low || distance > leeway.high) {
        return false;
    }
    const int64_t place = (distance + leeway.phase) % leeway.period;
    return (place < 0 ? place + leeway.period : place) <= leeway.room;
}

bool tryOne(const Repeat& repeat, const Key& key, int64_t time, void* reply, size_t replySize)
{
    const auto* const guards = reinterpret_cast<const Guard*>(&repeat + 1);
    const auto* const words = reinterpret_cast<const int64_t*>(guards + repeat.guardCount);
    const auto* const leeways = reinterpret_cast<const Leeway*>(words + key.count);
    const auto* const rows = reinterpret_cast<const int64_t*>(leeways + key.tensorCount);
    if (*repeat.state != repeat.before || pendingCount + repeat.rowCount > maxRows ||
        memcmp(words, key.words, key.count * sizeof *words) != 0) {
        return false;
    }
    for (size_t index = 0; index < repeat.guardCount; ++index) {
        if (*guards[index].state != guards[index].value) {
            return false;
        }
    }
    int64_t distances[Key::maxTensors];
    for (size_t index = 0; index < key.tensorCount; ++index) {
        if (!isWithin(leeways[index], key.tensors[index], distances[index])) {
            return false;
        }
    }
    for (size_t number = 0; number < repeat.rowCount; ++number) {
        int64_t* const row = pendingRows[pendingCount++];
        memcpy(row, rows + number * rowWords, sizeof pendingRows[0]);
        row[timeWord] = time;
        for (size_t index = 0; index < key.tensorCount; ++index) {
            row[firstAddressWord + leeways[index].operand] += distances[index];
        }
    }
    if (replySize > 0) {
        memcpy(reply, rows + repeat.rowCount * rowWords, replySize);
    }
    *repeat.state = repeat.after;
    return true;
}

}  // namespace

struct Repeats {
    static constexpr size_t bucketCount = 1024;
    int64_t time;  // the core's
    const Repeat* buckets[bucketCount];
};

Key::Key(const Trace& trace, const Word* message, size_t length)
{
    uint64_t sum = 0;
    const auto add = [&](uint64_t word) {
        words[count++] = word;
        sum = (sum + word) * 0x9E3779B97F4A7C15;
    };
    if (trace.count + length >= capacity) {
        return;
    }
    for (int index = 0; index < trace.count; ++index) {
        add(reinterpret_cast<uintptr_t>(trace.frames[index]));
    }
    for (const Word* word = message; word != message + length; ++word) {
        if (word->kind == WordKind::Bytes ||
            (word->kind == WordKind::Offset && tensorCount == maxTensors)) {
            count = 0;
            return;
        }
        if (word->kind == WordKind::Offset) {
            tensors[tensorCount++] = *word;
        } else {
            add(word->bits + word->size);  // a line's calls differ only in their numbers
        }
    }
    bucket = ((sum >> 32) + tensorCount) % Repeats::bucketCount;
    words[count++] = tensorCount;
}

bool repeat(const Repeats& repeats, const Key& key, void* reply, size_t replySize)
{
    for (const Repeat* each = repeats.buckets[key.bucket]; each != nullptr; each = each->next) {
        if (each->keyWords == key.count && tryOne(*each, key, repeats.time, reply, replySize)) {
            return true;
        }
    }
    return false;
}

Bytes takePendingRows()
{
    const Bytes rows = {pendingRows, pendingCount * sizeof pendingRows[0]};
    pendingCount = 0;
    return rows;
}

}  // namespace ascend_jit
