#include <fstream>
#include <iterator>

#include "io/npy.h"
#include "io/proto.h"
#include "onnxfit/error.h"
#include "tests/verify/pair.h"
#include "verify/random.h"

namespace onnxfit {
namespace {

// NumPy wrote these files, with x = [[1, -2, 3], [-4, 5, -6]] and y = abs(x). See data/README.md.
const std::string kData = "tests/verify/data/";
const std::vector<double> kX = {1, -2, 3, -4, 5, -6};
const std::string kSignature = "(float[n, 3] x) => (float[n, 3] y)";

std::string contents(const std::string& name) {
  std::ifstream file(kData + name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(Npy, ReadsEitherByteOrderAndLayout) {
  for (const char* name : {"arrays/x.npy", "big-endian-columns.npy"}) {
    const TensorPtr tensor = parse_npy(contents(name));
    EXPECT_EQ(tensor->dims(), (Ints{2, 3}));
    EXPECT_EQ(tensor->reals(), kX);
  }
}

TEST(Npy, ReadsStoredAndDeflatedArchivesUpToALimit) {
  for (const char* name : {"stored.npz", "deflated.npz"}) {
    const auto arrays = parse_npz(contents(name));
    ASSERT_EQ(arrays.size(), 2);
    EXPECT_EQ(arrays[0].first, "x");
    EXPECT_EQ(arrays[0].second->reals(), kX);
    EXPECT_THROW(parse_npz(contents(name), 200), InputError);
  }
}

/// Whether the file is refused. Any other exception fails the test.
bool refused(std::string_view name, const std::string& bytes) {
  try {
    return name.ends_with(".npy") ? parse_npy(bytes) == nullptr : parse_npz(bytes).empty();
  } catch (const InputError&) {
    return true;
  }
}

TEST(Npy, RefusesEveryTruncationAndSurvivesDamage) {
  verify::Random random(1);
  for (const char* name : {"arrays/x.npy", "big-endian-columns.npy", "stored.npz", "deflated.npz"}) {
    const std::string whole = contents(name);
    for (std::size_t length = 0; length + 4 < whole.size(); ++length)
      EXPECT_TRUE(refused(name, whole.substr(0, length)));
    int refusals = 0;
    for (int round = 0; round < 2000; ++round) {
      std::string damaged = whole;
      for (int i = 0; i < 3; ++i) damaged[random.below(std::ssize(whole))] = static_cast<char>(random.below(256));
      refusals += refused(name, damaged) ? 1 : 0;
    }
    EXPECT_GT(refusals, 0);
  }
}

using GivenData = PairTest;

TEST_F(GivenData, ExpectedOutputsAreAFullCheckWhereTheOriginalCannotRun) {
  for (const char* name : {"sets", "sets/test_data_set_0", "arrays", "stored.npz", "deflated.npz"}) {
    options.data = kData + name;
    EXPECT_THAT(check(kSignature, "y = plugins.Magnitude(x)", "y = Abs(x)"), has_status(Status::Passed)) << name;
    const Verification wrong = check(kSignature, "y = plugins.Magnitude(x)", "[by_a] y = Relu(x)");
    EXPECT_THAT(wrong, has_status(Status::Failed)) << name;
    EXPECT_EQ(wrong.rule, "test-rule");
  }
}

TEST_F(GivenData, ALoneArrayFeedsALoneInputWhateverItsNameAndType) {
  options.data = kData + "big-endian-columns.npy";
  EXPECT_THAT(check(kSignature, "y = Abs(x)", "y = Relu(x)").message, HasSubstr("big-endian-columns.npy"));
}

TEST_F(GivenData, DataThatNeitherModelMatchesIsSuspected) {
  options.data = kData + "stored.npz";
  const Verification verdict = check(kSignature, "y = Relu(x)", "y = Relu(x)");
  EXPECT_THAT(verdict, has_status(Status::Failed));
  EXPECT_THAT(verdict.message, HasSubstr("check the data"));
}

TEST_F(GivenData, SetsThatDoNotFitFixedSizesLeaveTheCheckPartial) {
  options.data = kData + "sets";
  const Verification verdict = check(kSignature, "y = Abs(x)", "y = Abs(x)", "(float[5, 3] x) => (float[5, 3] y)");
  EXPECT_THAT(verdict, has_status(Status::Partial));
  EXPECT_THAT(verdict, warns("data-skipped"));
}

TEST_F(GivenData, NoFileIsPassedOverInSilence) {
  const auto with = [&](const std::vector<std::pair<std::string, std::string>>& files) {
    options.data = folder + "data";
    std::filesystem::remove_all(options.data);
    for (const auto& [from, to] : files) {
      const std::filesystem::path path = cat(options.data, "/", to);
      std::filesystem::create_directories(path.parent_path());
      std::filesystem::copy(kData + from, path);
    }
    return check(kSignature, "y = Abs(x)", "y = Abs(x)");
  };
  // x is given as y, which it is not.
  for (const std::string place : {"", "sample/", "deep/down/"}) {
    EXPECT_THAT(
        with({{"stored.npz", "good.npz"}, {"arrays/x.npy", place + "x.npy"}, {"arrays/x.npy", place + "y.NPY"}}),
        has_status(Status::Failed));
  }
  const Verification stray = with({{"stored.npz", "good.NPZ"}, {"arrays/x.npy", "mean.npy"}});
  EXPECT_THAT(stray, testing::AllOf(has_status(Status::Passed), warns("data-skipped")));
}

TEST_F(GivenData, AProtobufFileGoesByTheNameThatItHolds) {
  options.data = folder + "data";
  std::filesystem::create_directories(options.data);
  const auto save = [&](const std::string& file, const std::string& name, double number) {
    onnx::TensorProto proto = to_proto(*Tensor::of_reals(DataType::Float, {}, {number}));
    proto.set_name(name);
    std::ofstream(cat(options.data, "/", file), std::ios::binary) << proto.SerializeAsString();
  };
  const auto subtract = [&] { return check("(float a, float b) => (float y)", "y = Sub(a, b)", "y = Sub(a, b)"); };
  save("input_0.pb", "b", 1);
  save("input_1.pb", "a", 5);
  save("output_0.pb", "", 4);
  EXPECT_THAT(subtract(), has_status(Status::Passed));
  save("input_1.pb", "b", 5);
  EXPECT_THAT(subtract, testing::ThrowsMessage<InputError>(HasSubstr("another value for 'b'")));
}

TEST_F(GivenData, UnusableDataIsAnErrorThatNamesTheFileAndTheCause) {
  const auto expect_error = [&](const std::string& path, const std::string& signature, const std::string& cause) {
    options.data = path;
    EXPECT_THAT([&] { check(signature, "y = Abs(x)", "y = Abs(x)"); },
                testing::ThrowsMessage<InputError>(testing::AllOf(HasSubstr(path), HasSubstr(cause))));
  };
  expect_error(kData + "absent", kSignature, "no such file");
  expect_error(kData + "README.md", kSignature, ".npz");
  expect_error(folder, kSignature, "holds no data");
  expect_error(kData + "stored.npz", "(float[6] x) => (float[6] y)", "float[2, 3]");
  expect_error(kData + "stored.npz", "(float[2, 3] x, float z) => (float[2, 3] y)", "nothing for the input 'z'");
  expect_error(kData + "stored.npz", "(float[2, 3] x) => (float[2, 3] x)", "no input or output 'y'");
}

}  // namespace
}  // namespace onnxfit
