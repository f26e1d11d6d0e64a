#pragma once

#include <initializer_list>
#include <memory>
#include <optional>

#include "graph/dim.h"

namespace onnxfit {

/// Sizes that may not be known. It reads like a const `std::optional<Shape>`, and copies without allocating. Equal
/// shapes mostly share one list, which goes with its last holder.
class InternedShape {
 public:
  InternedShape() = default;
  InternedShape(std::nullopt_t /*unknown*/) {}
  InternedShape(Shape sizes);
  InternedShape(std::initializer_list<Dim> sizes) : InternedShape(Shape(sizes)) {}
  InternedShape(std::optional<Shape> sizes) : InternedShape(sizes ? InternedShape(std::move(*sizes)) : std::nullopt) {}

  explicit operator bool() const { return sizes_ != nullptr; }
  bool has_value() const { return sizes_ != nullptr; }
  const Shape& operator*() const { return *sizes_; }
  const Shape* operator->() const { return sizes_.get(); }
  const Shape& value() const { return sizes_ ? *sizes_ : throw std::bad_optional_access(); }
  Shape value_or(const Shape& fallback) const { return sizes_ ? *sizes_ : fallback; }
  operator std::optional<Shape>() const { return sizes_ ? std::optional(*sizes_) : std::nullopt; }

  void reset() { sizes_.reset(); }
  void set(std::size_t axis, const Dim& size) {
    edit([&](Shape& sizes) { sizes.at(axis) = size; });
  }
  /// Lets `change` work on a copy of the sizes, if they are known, and then takes that.
  void edit(const auto& change) {
    if (!sizes_) return;
    Shape sizes = *sizes_;
    change(sizes);
    *this = std::move(sizes);
  }
  /// Puts `replacement(size)` in the place of each size.
  void replace_each(const auto& replacement) {
    edit([&](Shape& sizes) {
      for (Dim& size : sizes) size = replacement(size);
    });
  }

  bool operator==(const InternedShape& other) const {
    return sizes_ == other.sizes_ || (sizes_ && other.sizes_ && *sizes_ == *other.sizes_);
  }
  bool operator==(const Shape& other) const { return sizes_ && *sizes_ == other; }

 private:
  std::shared_ptr<const Shape> sizes_;
};

}  // namespace onnxfit
