// The boundary between PostgreSQL's errors (longjmp) and C++'s (exceptions).
//
//   - PostgreSQL calls C++ through enter() or Shim, so that no exception reaches it.
//   - C++ calls PostgreSQL through call(), so that no longjmp crosses a frame with a destructor.
//   - Code that holds nothing with a destructor and throws nothing is C, and needs neither.
//   - Destructors never call PostgreSQL: an abort releases its locks, pins and memory.
#pragma once

#include <exception>
#include <type_traits>
#include <utility>

#include "pg/boundary/postgres.h"

namespace asof::pg {

// An error for the user. enter() reports it with ereport(ERROR).
class SqlError : public std::exception {
 public:
  SqlError(int sqlstate, std::string message) : sqlstate_(sqlstate), message_(std::move(message)) {}

  SqlError&& detail(std::string text) && {
    detail_ = std::move(text);
    return std::move(*this);
  }
  SqlError&& hint(std::string text) && {
    hint_ = std::move(text);
    return std::move(*this);
  }
  // Fills the error's schema and table fields, which drivers expose.
  SqlError&& table(Oid relid) && {
    relid_ = relid;
    return std::move(*this);
  }

  const char* what() const noexcept override { return message_.c_str(); }

 private:
  friend struct Report;

  int sqlstate_;
  std::string message_;
  std::string detail_;
  std::string hint_;
  Oid relid_ = InvalidOid;
};

// Text in the double quotes that messages put around names.
inline std::string quoted(std::string_view name) { return '"' + std::string(name) + '"'; }

namespace internal {

void call_guarded(void (*function)(void*), void* argument);
void capture_current_exception() noexcept;
[[noreturn]] void report_captured_exception();

}  // namespace internal

// Runs `body`, which may raise a PostgreSQL error; that becomes an exception which enter() raises
// again whole. The body must hold nothing with a destructor across a call into PostgreSQL, and
// must not throw. Nobody may swallow the exception: only an abort cleans up after an error.
template <class Body>
auto call(Body body) {
  using Result = std::invoke_result_t<Body>;
  if constexpr (std::is_void_v<Result>) {
    internal::call_guarded([](void* run) { (*static_cast<Body*>(run))(); }, &body);
  } else {
    static_assert(std::is_trivially_destructible_v<Result>);
    Result result{};
    call([&] { result = body(); });
    return result;
  }
}

// Runs `body` for a caller in C, and turns any exception into a PostgreSQL error.
template <class Body>
auto enter(Body body) {
  static_assert(std::is_trivially_destructible_v<Body>);
  try {
    return body();
  } catch (...) {
    internal::capture_current_exception();
  }
  internal::report_captured_exception();
}

// Shim<f>::run is f behind enter(), for use as a callback.
template <auto Function>
struct Shim;
template <class Result, class... Arguments, Result (*Function)(Arguments...)>
struct Shim<Function> {
  static Result run(Arguments... arguments) {
    return enter([&] { return Function(arguments...); });
  }
};

// Defines a SQL-callable function: ASOF_SQL_FUNCTION(asof_name) { ...uses fcinfo... }
#define ASOF_SQL_FUNCTION(name)                                                       \
  static Datum name##_body(FunctionCallInfo fcinfo);                                  \
  extern "C" {                                                                        \
  PG_FUNCTION_INFO_V1(name);                                                          \
  Datum name(PG_FUNCTION_ARGS) { return ::asof::pg::Shim<name##_body>::run(fcinfo); } \
  }                                                                                   \
  static Datum name##_body([[maybe_unused]] FunctionCallInfo fcinfo)

inline void check_for_interrupts() {
  if (INTERRUPTS_PENDING_CONDITION()) [[unlikely]] {
    call([] { CHECK_FOR_INTERRUPTS(); });
  }
}

// Makes an object that lives until `context` is reset or deleted, as it is after an error too.
template <class T, class... Arguments>
T* make_in(MemoryContext context, Arguments&&... arguments) {
  struct Owned {
    MemoryContextCallback callback;
    alignas(T) char object[sizeof(T)];
  };
  static_assert(alignof(T) <= MAXIMUM_ALIGNOF);
  auto* owned =
      static_cast<Owned*>(call([&] { return MemoryContextAlloc(context, sizeof(Owned)); }));
  T* object =
      std::construct_at(reinterpret_cast<T*>(owned->object), std::forward<Arguments>(arguments)...);
  owned->callback.func = [](void* made) { std::destroy_at(static_cast<T*>(made)); };
  owned->callback.arg = object;
  MemoryContextRegisterResetCallback(context, &owned->callback);
  return object;
}

// Names the table in the context line of any error that the core throws while this is in scope.
class TableContext {
 public:
  explicit TableContext(Oid relid) : relid_(relid) {}
  TableContext(const TableContext&) = delete;
  TableContext& operator=(const TableContext&) = delete;
  ~TableContext() {
    if (std::uncaught_exceptions() > 0) [[unlikely]] {
      blame(relid_);
    }
  }

 private:
  static void blame(Oid relid) noexcept;

  Oid relid_;
};

}  // namespace asof::pg
