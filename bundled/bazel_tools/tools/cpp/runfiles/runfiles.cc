#include "tools/cpp/runfiles/runfiles.h"

#include <sys/stat.h>

#include <cstdlib>
#include <fstream>

namespace bazel {
namespace tools {
namespace cpp {
namespace runfiles {
namespace {

using std::string;

string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// The first of `paths` that is a directory, or a file; empty if none is.
string FirstThatExists(const std::vector<string>& paths, bool is_directory) {
  for (const string& path : paths) {
    struct stat status;
    if (stat(path.c_str(), &status) == 0 && (S_ISDIR(status.st_mode) != 0) == is_directory) return path;
  }
  return "";
}

// Empty if `text` does not end with `suffix`.
string Without(const string& text, const string& suffix) {
  if (text.size() < suffix.size()) return "";
  size_t length = text.size() - suffix.size();
  return text.compare(length, string::npos, suffix) == 0 ? text.substr(0, length) : "";
}

string Unescape(const string& text) {
  string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (c == '\\' && i + 1 < text.size()) {
      c = text[++i];
      c = c == 's' ? ' ' : c == 'n' ? '\n' : '\\';
    }
    plain += c;
  }
  return plain;
}

// A line is a path, a space and its target. One that starts with a space has escapes in both.
std::map<string, string> ReadManifest(const string& path) {
  std::map<string, string> entries;
  std::ifstream file(path);
  for (string line; std::getline(file, line);) {
    size_t space = line.find(' ', 1);
    if (space == string::npos) continue;
    if (line[0] == ' ') {
      entries[Unescape(line.substr(1, space - 1))] = Unescape(line.substr(space + 1));
    } else {
      entries[line.substr(0, space)] = line.substr(space + 1);
    }
  }
  return entries;
}

bool IsNormal(const string& path) {
  string enclosed = "/" + path + "/";
  return !path.empty() && path.find("//") == string::npos && enclosed.find("/./") == string::npos &&
         enclosed.find("/../") == string::npos;
}

}  // namespace

Runfiles* Runfiles::CreateForTest(string* error) { return CreateForTest("", error); }

Runfiles* Runfiles::CreateForTest(const string& source_repository, string* error) {
  return Create("", Variable("RUNFILES_MANIFEST_FILE"), Variable("TEST_SRCDIR"), source_repository, error);
}

Runfiles* Runfiles::Create(const string& argv0, string* error) { return Create(argv0, "", error); }

Runfiles* Runfiles::Create(const string& argv0, const string& source_repository, string* error) {
  return Create(argv0, Variable("RUNFILES_MANIFEST_FILE"), Variable("RUNFILES_DIR"), source_repository, error);
}

Runfiles* Runfiles::Create(const string& argv0, const string& manifest, const string& directory, string* error) {
  return Create(argv0, manifest, directory, "", error);
}

Runfiles* Runfiles::Create(const string& argv0, const string& given_manifest, const string& given_directory,
                           const string& source_repository, string* error) {
  string manifest = FirstThatExists({given_manifest}, false);
  string directory = FirstThatExists({given_directory}, true);
  if (manifest.empty() && directory.empty() && !argv0.empty()) {
    manifest = FirstThatExists({argv0 + ".runfiles/MANIFEST", argv0 + ".runfiles_manifest"}, false);
    directory = FirstThatExists({argv0 + ".runfiles"}, true);
  }
  if (manifest.empty() && directory.empty()) {
    if (error != nullptr) *error = "cannot find the runfiles of '" + argv0 + "'";
    return nullptr;
  }
  if (manifest.empty()) manifest = FirstThatExists({directory + "/MANIFEST", directory + "_manifest"}, false);
  if (directory.empty()) {
    directory = FirstThatExists({Without(manifest, "/MANIFEST"), Without(manifest, "_manifest")}, true);
  }

  Runfiles* runfiles = new Runfiles();
  runfiles->directory_ = directory;
  runfiles->source_repository_ = source_repository;
  runfiles->manifest_ = ReadManifest(manifest);
  runfiles->variables_ = {
      {"RUNFILES_MANIFEST_FILE", manifest}, {"RUNFILES_DIR", directory}, {"JAVA_RUNFILES", directory}};
  std::ifstream mapping(runfiles->Find("_repo_mapping"));
  for (string from, name, folder;
       std::getline(mapping, from, ',') && std::getline(mapping, name, ',') && std::getline(mapping, folder);) {
    runfiles->repositories_[std::make_pair(from, name)] = folder;
  }
  return runfiles;
}

std::unique_ptr<Runfiles> Runfiles::WithSourceRepository(const string& source_repository) const {
  std::unique_ptr<Runfiles> copy(new Runfiles(*this));
  copy->source_repository_ = source_repository;
  return copy;
}

string Runfiles::Rlocation(const string& path) const { return Rlocation(path, source_repository_); }

string Runfiles::Rlocation(const string& path, const string& source_repository) const {
  if (!IsNormal(path)) return "";
  return path[0] == '/' ? path : Find(Canonical(path, source_repository));
}

string Runfiles::Canonical(const string& path, const string& source_repository) const {
  size_t slash = path.find('/');
  auto found = repositories_.find(std::make_pair(source_repository, path.substr(0, slash)));
  return slash == string::npos || found == repositories_.end() ? path : found->second + path.substr(slash);
}

string Runfiles::Find(const string& path) const {
  // The manifest lists a directory, but not what is in it.
  for (size_t end = path.size(); end != string::npos && end > 0; end = path.rfind('/', end - 1)) {
    auto found = manifest_.find(path.substr(0, end));
    if (found != manifest_.end() && !found->second.empty()) return found->second + path.substr(end);
  }
  return directory_.empty() ? "" : directory_ + "/" + path;
}

}  // namespace runfiles
}  // namespace cpp
}  // namespace tools
}  // namespace bazel
