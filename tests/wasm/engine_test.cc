// The digests and saving, on whichever engine runs this. The ops' own tests need guard pages.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "support/machine.h"
#include "support/verify.h"

namespace lanewise::test {
namespace {

TEST(Engine, GivesEveryRecordedDigest) {
  RecordProperty("isas", testing::PrintToString(support::Isas()));
  for (const std::string& isa : support::Isas()) {
    for (const support::VerifyCase& each : support::VerifyCases()) {
      const support::Verdict verdict = support::Verify(each, isa);
      EXPECT_TRUE(verdict.ok) << each.op << " on " << isa << ": " << verdict.fault;
    }
  }
}

TEST(Engine, SavesOverAFile) {
  const std::string path = testing::TempDir() + "lanewise-engine-test";
  for (const std::string text : {"the first", "next"}) {
    const Status status = save_file(text.data(), text.size(), path.c_str());
    ASSERT_TRUE(status.ok()) << status.message();
    std::ifstream file(path);
    EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}), text);
  }
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace lanewise::test
