// Finds a program's data files while it runs.
//
//   std::string error;
//   std::unique_ptr<Runfiles> runfiles(Runfiles::Create(argv[0], BAZEL_CURRENT_REPOSITORY, &error));
//   std::string path = runfiles->Rlocation("my_workspace/data/words.txt");

#ifndef BRAZE_TOOLS_CPP_RUNFILES_RUNFILES_H_
#define BRAZE_TOOLS_CPP_RUNFILES_RUNFILES_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace bazel {
namespace tools {
namespace cpp {
namespace runfiles {

class Runfiles {
 public:
  virtual ~Runfiles() {}

  // Each of these returns an object that the caller owns, or null and the reason in `error`.
  // `source_repository` is the repository whose names for other repositories `Rlocation` understands.
  static Runfiles* CreateForTest(std::string* error = nullptr);
  static Runfiles* CreateForTest(const std::string& source_repository, std::string* error = nullptr);
  static Runfiles* Create(const std::string& argv0, std::string* error = nullptr);
  static Runfiles* Create(const std::string& argv0, const std::string& source_repository,
                          std::string* error = nullptr);
  static Runfiles* Create(const std::string& argv0, const std::string& manifest, const std::string& directory,
                          std::string* error = nullptr);
  static Runfiles* Create(const std::string& argv0, const std::string& manifest, const std::string& directory,
                          const std::string& source_repository, std::string* error = nullptr);

  // Where `path`, which starts with a repository's name, would be. The file may not exist.
  // Empty if the path is not normalised, or if there is only a manifest and that lacks it.
  std::string Rlocation(const std::string& path) const;
  std::string Rlocation(const std::string& path, const std::string& source_repository) const;

  // What a child process needs in its environment to find the same files.
  const std::vector<std::pair<std::string, std::string> >& EnvVars() const { return variables_; }

  std::unique_ptr<Runfiles> WithSourceRepository(const std::string& source_repository) const;

 private:
  Runfiles() {}

  std::string Canonical(const std::string& path, const std::string& source_repository) const;
  std::string Find(const std::string& path) const;

  std::string directory_;
  std::string source_repository_;
  std::map<std::string, std::string> manifest_;
  // From a repository and its name for another to that one's folder.
  std::map<std::pair<std::string, std::string>, std::string> repositories_;
  std::vector<std::pair<std::string, std::string> > variables_;
};

}  // namespace runfiles
}  // namespace cpp
}  // namespace tools
}  // namespace bazel

#endif
