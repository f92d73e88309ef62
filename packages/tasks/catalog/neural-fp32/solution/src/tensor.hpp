#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace nn {

using Index = std::int64_t;
using Shape = std::vector<Index>;

Index count_of(const Shape& shape);

// Row-major float32. New memory is left as it is, since most kernels overwrite all of it.
class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(Shape shape);
  static Tensor zeros(Shape shape);
  static Tensor load(const std::string& path, Shape shape);
  // The values stay the caller's, and must outlive the tensor.
  static Tensor borrow(float* values, Shape shape);
  void save(const std::string& path) const;

  const Shape& shape() const { return shape_; }
  Index size() const { return size_; }
  Index columns() const { return shape_.back(); }
  Index rows() const { return size_ / columns(); }
  void reshape(Shape shape);

  float* data() { return values_.get(); }
  const float* data() const { return values_.get(); }
  float& operator[](Index i) { return values_[i]; }
  float operator[](Index i) const { return values_[i]; }

 private:
  Shape shape_;
  Index size_ = 0;
  std::unique_ptr<float[], void (*)(float*)> values_{nullptr, nullptr};
};

void read_file(const std::string& path, void* bytes, Index size);
void write_file(const std::string& path, const void* bytes, Index size);

}  // namespace nn
