/* Kiln's RPC protocol for one built-in model, over a line that may lose or change bytes. Kiln's docs/rpc.md describes
 * the frames, and its rpc.proto the messages. */
#include "kiln_server.h"

#include <stdbool.h>

enum { kFlag = 0x7e, kEscape = 0x7d, kFlip = 0x20, kWordBytes = 4, kChunkBytes = 128, kMostSamples = 8 };
enum { kNotices = 3 }; /* That a run starts. None can be asked for again while it lasts. */
enum { kHello = 1, kWelcome, kWaiting, kDone, kFailure, kLoad = 8, kUnload = 10, kSetInputs, kWrite, kRun };
enum { kGetOutputs = 14, kRead = 16, kData, kTime, kTimes, kTrace = 22, kSpans };
enum { kValueError = 2, kArtifactError = 7, kUnsupportedError, kUsageError };

static const uint32_t kResidue = 0xdebb20e3; /* What a CRC-32 leaves after it has taken in its own sum. */
static const struct kiln_served_model* const model = &kiln_served_model;

/* Of a longer frame only the start is kept, which is all that is read of SetInputs. */
static struct {
  uint8_t bytes[kChunkBytes + 32];
  uint32_t size, crc;
  bool is_escaped;
} frame;

/* The first fields of the request, by their numbers, and the one that holds bytes. */
static struct {
  uint32_t sequence, kind, fields[5], data_size;
  const uint8_t* data;
} request;

/* What the last request came to. It is told again if the request is repeated, and not done again. */
static struct {
  uint32_t error_kind, failed_step, sample_count;
  const char* error;
  uint64_t samples[kMostSamples];
} outcome;

static bool is_greeted, is_tracing;

static uint32_t add_to_crc(uint32_t crc, uint8_t byte) {
  crc ^= byte;
  for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0xedb88320 : 0);
  return crc;
}

/* Answers are never stored. Their writers run twice: to count the bytes, and then to send them. */
static struct {
  bool is_counting;
  uint32_t count, crc;
} out;

static void put(uint8_t byte) {
  ++out.count;
  if (out.is_counting) return;
  out.crc = add_to_crc(out.crc, byte);
  if (byte == kFlag || byte == kEscape) {
    kiln_board_write(kEscape);
    byte ^= kFlip;
  }
  kiln_board_write(byte);
}

static void put_word(uint32_t word) {
  for (int i = 0; i < kWordBytes; ++i, word >>= 8) put((uint8_t)word);
}

static void put_varint(uint64_t value) {
  for (; value > 0x7f; value >>= 7) put((uint8_t)(value | 0x80));
  put((uint8_t)value);
}

static void put_number(uint32_t field, uint64_t value) {
  put_varint(field << 3);
  put_varint(value);
}

static void put_part(uint32_t field, void (*put_content)(void)) {
  const bool was_counting = out.is_counting;
  const uint32_t before = out.count;
  out.is_counting = true;
  put_content();
  const uint32_t length = out.count - before;
  out.count = before;
  out.is_counting = was_counting;
  put_varint(field << 3 | 2);
  put_varint(length);
  put_content();
}

static void open_frame(void) {
  kiln_board_write(kFlag);
  out.crc = UINT32_MAX;
  put_word(request.sequence);
}

static void close_frame(void) {
  put_word(~out.crc);
  kiln_board_write(kFlag);
}

static void send(uint32_t kind, void (*put_content)(void)) {
  open_frame();
  put_part(kind, put_content);
  close_frame();
}

static void send_ready_made(const uint8_t* message, uint32_t bytes) {
  open_frame();
  for (uint32_t i = 0; i < bytes; ++i) put(message[i]);
  close_frame();
}

/* The byte at `offset` in all inputs or in all outputs, or null beyond them. */
static uint8_t* byte_of(bool of_outputs, uint32_t offset) {
  const struct kiln_tensor* tensor = model->tensors + (of_outputs ? model->input_count : 0);
  for (uint32_t left = of_outputs ? model->output_count : model->input_count; left > 0; --left, ++tensor) {
    if (offset < tensor->bytes) return (uint8_t*)tensor->data + offset;
    offset -= tensor->bytes;
  }
  return 0;
}

static void put_nothing(void) {}

static void put_welcome(void) {
  put_number(1, 1);
  put_number(2, kChunkBytes);
}

static void put_error(void) {
  for (const char* letter = outcome.error; *letter != 0; ++letter) put((uint8_t)*letter);
  if (outcome.failed_step == 0) return;
  uint32_t unit = 1;
  while (unit * 10 <= outcome.failed_step) unit *= 10;
  for (; unit > 0; unit /= 10) put((uint8_t)('0' + outcome.failed_step / unit % 10));
}

static void put_failure(void) {
  put_number(1, outcome.error_kind);
  put_part(2, put_error);
}

static void put_output_bytes(void) {
  for (uint32_t i = 0; i < request.fields[3]; ++i) put(*byte_of(true, request.fields[2] + i));
}

static void put_data(void) { put_part(1, put_output_bytes); }

static void put_times(void) {
  for (uint32_t i = 0; i < outcome.sample_count; ++i) put_number(1, outcome.samples[i]);
}

static void put_spans(void) {
  const uint32_t count = model->step_count < request.fields[2] ? model->step_count : request.fields[2];
  for (uint32_t step = 0; step < count; ++step) {
    put_number(1, step);
    put_number(2, model->marks[step] - model->marks[0]);
    put_number(3, model->marks[step + 1] - model->marks[step]);
  }
  put_number(4, model->step_count - count);
}

static void fail(uint32_t kind, const char* error) {
  outcome.error_kind = kind;
  outcome.error = error;
}

void kiln_server_mark(uint32_t step) {
  if (is_tracing) model->marks[step - 1] = kiln_board_nanoseconds();
}

/* Returns how long `number` runs take. */
static uint64_t run(uint32_t number) {
  for (int i = 0; i < kNotices; ++i) send(kWaiting, put_nothing);
  const uint64_t start = kiln_board_nanoseconds();
  for (; number > 0 && outcome.failed_step == 0; --number) outcome.failed_step = (uint32_t)model->run();
  if (outcome.failed_step != 0) fail(kValueError, "an index or a value is out of range in step ");
  return kiln_board_nanoseconds() - start;
}

static bool is_own_fingerprint(void) {
  uint32_t length = 0;
  for (; model->fingerprint[length] != 0; ++length) {
    if (length >= request.data_size || request.data[length] != (uint8_t)model->fingerprint[length]) return false;
  }
  return length == request.data_size;
}

static bool check_range(bool of_outputs) {
  const uint32_t offset = request.fields[2], size = request.fields[3];
  if (size <= kChunkBytes && offset <= INT32_MAX && (size == 0 || byte_of(of_outputs, offset + size - 1))) return true;
  fail(kValueError, "the bytes are out of range");
  return false;
}

static void perform(void) {
  outcome.error = 0;
  outcome.failed_step = 0;
  is_greeted |= request.kind == kHello;
  if (!is_greeted) {
    fail(kUsageError, "it has restarted, perhaps after a fault, and lost its inputs");
    return;
  }
  switch (request.kind) {
    case kHello:
    case kUnload:
    case kGetOutputs: break;
    case kLoad:
      if (request.data == 0 || !is_own_fingerprint())
        fail(kArtifactError, "its firmware holds another model, or one compiled with other options");
      break;
    case kSetInputs:
      for (uint32_t offset = 0; byte_of(false, offset); ++offset) *byte_of(false, offset) = 0;
      break;
    case kWrite:
      request.fields[3] = request.data == 0 ? UINT32_MAX : request.data_size;
      if (!check_range(false)) break;
      for (uint32_t i = 0; i < request.fields[3]; ++i) *byte_of(false, request.fields[2] + i) = request.data[i];
      break;
    case kRead: check_range(true); break;
    case kRun: run(1); break;
    case kTime:
      outcome.sample_count = request.fields[2] < kMostSamples ? request.fields[2] : kMostSamples;
      for (uint32_t i = 0; i < outcome.sample_count; ++i) outcome.samples[i] = run(request.fields[3]);
      break;
    case kTrace:
      is_tracing = true;
      run(1);
      kiln_server_mark(model->step_count + 1);
      is_tracing = false;
      break;
    default: fail(kUnsupportedError, "a board cannot do that");
  }
}

static void answer(void) {
  switch (outcome.error ? kFailure : request.kind) {
    case kFailure: send(kFailure, put_failure); break;
    case kHello: send(kWelcome, put_welcome); break;
    case kLoad: send_ready_made(model->answers, model->loaded_bytes); break;
    case kGetOutputs: send_ready_made(model->answers + model->loaded_bytes, model->outputs_bytes); break;
    case kRead: send(kData, put_data); break;
    case kTime: send(kTimes, put_times); break;
    case kTrace: send(kSpans, put_spans); break;
    default: send(kDone, put_nothing);
  }
}

/* A number beyond 28 bits counts as the largest. */
static uint32_t take_varint(const uint8_t** next, const uint8_t* end) {
  uint32_t value = 0;
  for (int shift = 0; *next < end; shift += 7) {
    const uint8_t byte = *(*next)++;
    value |= shift < 28 ? (uint32_t)(byte & 0x7f) << shift : UINT32_MAX;
    if (byte < 0x80) break;
  }
  return value;
}

/* No request that a board takes has fields of a fixed width. */
static void parse(const uint8_t* next, const uint8_t* end) {
  for (int field = 0; field < 5; ++field) request.fields[field] = 0;
  request.data = 0;
  request.kind = take_varint(&next, end) >> 3;
  take_varint(&next, end);
  while (next < end) {
    const uint32_t key = take_varint(&next, end), value = take_varint(&next, end);
    const bool has_bytes = (key & 7) == 2;
    if (has_bytes && value > (uint32_t)(end - next)) break;
    if (key >> 3 < 5) request.fields[key >> 3] = value;
    if (has_bytes && key >> 3 == (request.kind == kLoad ? 1u : 3u)) {
      request.data = next;
      request.data_size = value;
    }
    if (has_bytes) next += value;
  }
}

static void take_frame(void) {
  uint32_t sequence = 0;
  for (int i = kWordBytes; i-- > 0;) sequence = sequence << 8 | frame.bytes[i];
  if (sequence != request.sequence || request.kind == 0) {
    const uint32_t end = frame.size - kWordBytes;
    request.sequence = sequence;
    parse(frame.bytes + kWordBytes, frame.bytes + (end < sizeof frame.bytes ? end : sizeof frame.bytes));
    perform();
  }
  answer();
}

void kiln_server_receive(uint8_t byte) {
  if (byte == kFlag) {
    if (frame.size > 2 * kWordBytes && frame.crc == kResidue) {
      take_frame();
    } else if (frame.size > 2 * kWordBytes) {
      send_ready_made(0, 0); /* Spares the client its timeout. */
    }
    frame.size = 0;
    frame.is_escaped = false;
  } else if (byte == kEscape) {
    frame.is_escaped = true;
  } else {
    if (frame.is_escaped) byte ^= kFlip;
    frame.is_escaped = false;
    frame.crc = add_to_crc(frame.size == 0 ? UINT32_MAX : frame.crc, byte);
    if (frame.size < sizeof frame.bytes) frame.bytes[frame.size] = byte;
    if (frame.size < UINT32_MAX) ++frame.size;
  }
}
