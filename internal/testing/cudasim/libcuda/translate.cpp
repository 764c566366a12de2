// Runs the program "translate", which lies beside this library.
#include <dlfcn.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

namespace sim {
namespace {

std::string translator_path() {
  Dl_info self;
  dladdr((void*)translator_path, &self);
  std::string library = self.dli_fname;
  return library.substr(0, library.rfind('/') + 1) + "translate";
}

// File lives in memory, and has no limit that a pipe would have.
struct File {
  int descriptor = memfd_create("ptx", MFD_CLOEXEC);
  ~File() { close(descriptor); }

  std::string read() const {
    std::string text(lseek(descriptor, 0, SEEK_END), 0);
    text.resize(pread(descriptor, text.data(), text.size(), 0));
    return text;
  }
};

std::string run_translator(const std::string& ptx) {
  File input, output;
  if (pwrite(input.descriptor, ptx.data(), ptx.size(), 0) != ssize_t(ptx.size())) throw std::string("cannot store the PTX");
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input.descriptor, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output.descriptor, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, output.descriptor, STDERR_FILENO);
  std::string path = translator_path();
  char* arguments[] = {path.data(), nullptr};
  pid_t child;
  int status = posix_spawn(&child, path.c_str(), &files, nullptr, arguments, environ);
  posix_spawn_file_actions_destroy(&files);
  if (status != 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) throw "cannot run " + path;
  if (status != 0) throw output.read();
  return output.read();
}

}  // namespace

const std::string& translate(const char* ptx) {
  static std::map<std::string, std::string, std::less<>> translations;  // since each test loads the modules anew
  auto known = translations.find(std::string_view(ptx));
  if (known == translations.end()) known = translations.emplace(ptx, run_translator(ptx)).first;
  return known->second;
}

}  // namespace sim
