// The folder that `split` writes.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "io/save.h"
#include "job/job.h"
#include "split/division.h"

namespace onnxfit {

/// Nothing in the folder changes until all is written, and a folder that was made for it goes again unless committed.
/// Throws SystemError if it cannot be written.
class SplitFolder {
 public:
  /// Throws InputError if the job's output is no place for a folder, or the model itself would be written over.
  explicit SplitFolder(const Job& job);
  SplitFolder(const SplitFolder&) = delete;
  SplitFolder& operator=(const SplitFolder&) = delete;
  ~SplitFolder();

  /// Where that part will be.
  std::string path_of(Side side) const;
  /// Returns where the part can be read in the meantime.
  std::string add(Side side, const Model& part);
  /// Puts the parts in place, and last split.json, which describes the report's parts and the interface of `model`.
  void commit(const ModelReport& report, const Model& model);
  /// Warnings of the files of an earlier split that this one has not replaced.
  std::vector<Note> leftovers() const;

 private:
  std::string folder_;
  std::vector<Side> sides_;
  std::list<StagedModel> staged_;
  bool committed_ = false;
};

}  // namespace onnxfit
