// Objects as files. Each is written under a temporary name and then linked to its own, which is
// atomic and fails if the name is taken, on NFS too.
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "core/archive/store.h"

namespace asof::archive {
namespace {

constexpr std::string_view kPartial = ".partial-";

[[noreturn]] void fail_on_file(const char* action, const std::string& path) {
  const int cause = errno;
  throw ArchiveError(
      cause == EACCES || cause == EPERM ? ArchiveError::Kind::kDenied : ArchiveError::Kind::kStore,
      std::string("could not ") + action + " \"" + path + "\": " + std::strerror(cause));
}

class File {
 public:
  // Without O_NONBLOCK, a FIFO in an object's place would hang the process.
  File(const std::string& path, int flags)
      : descriptor_(::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (is_open()) {
      ::close(descriptor_);
    }
  }

  bool is_open() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

std::string parent_of(const std::string& path) {
  return path.substr(0, std::max<size_t>(path.rfind('/'), 1));
}

bool file_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

void sync_parent_of(const std::string& path) {
  const File directory(parent_of(path), O_RDONLY | O_DIRECTORY);
  if (!directory.is_open() || ::fsync(directory.descriptor()) != 0) {
    fail_on_file("sync the directory of", path);
  }
}

void make_directory(const std::string& path) {
  if (file_exists(path)) {
    return;
  }
  make_directory(parent_of(path));
  if (::mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) {
    fail_on_file("create directory", path);
  }
  sync_parent_of(path);
}

class DirectoryStore final : public ObjectStore {
 public:
  DirectoryStore(std::string root, Poll poll) : root_(std::move(root)), poll_(std::move(poll)) {}

  bool create(const std::string& name, Bytes bytes) override {
    const std::string path = path_of(name);
    make_directory(parent_of(path));
    const std::string partial = path + std::string(kPartial) + std::to_string(random_());
    const File file(partial, O_WRONLY | O_CREAT | O_EXCL);
    if (!file.is_open()) {
      fail_on_file("create", partial);
    }
    bool created = false;
    try {
      write_durably(file, partial, bytes);
      created = ::link(partial.c_str(), path.c_str()) == 0;
      // tidy() takes the temporary file only once the name is taken.
      if (!created && errno != EEXIST && errno != ENOENT) {
        fail_on_file("create", path);
      }
    } catch (...) {
      ::unlink(partial.c_str());
      throw;
    }
    ::unlink(partial.c_str());
    sync_parent_of(path);
    return created;
  }

  std::optional<std::string> read(const std::string& name, uint64_t offset, size_t size) override {
    const std::string path = path_of(name);
    const File file(path, O_RDONLY);
    if (!file.is_open() && errno == ENOENT) {
      return std::nullopt;
    }
    struct stat status {};
    if (!file.is_open() || ::fstat(file.descriptor(), &status) != 0) {
      fail_on_file("open", path);
    }
    if (!S_ISREG(status.st_mode)) {
      return std::nullopt;
    }
    const auto end = static_cast<uint64_t>(status.st_size);
    std::string bytes(std::min<uint64_t>(size, end - std::min(offset, end)), '\0');
    for (size_t done = 0; done < bytes.size();) {
      poll_();
      const ssize_t got = ::pread(file.descriptor(), bytes.data() + done, bytes.size() - done,
                                  static_cast<off_t>(offset + done));
      if (got == 0) {
        bytes.resize(done);
      } else if (got > 0) {
        done += got;
      } else if (errno != EINTR) {
        fail_on_file("read", path);
      }
    }
    return bytes;
  }

  void list(const std::string& folder, const Visit& visit) override {
    const std::string path = path_of(folder);
    const auto close = [](DIR* open) { ::closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> directory(::opendir(path.c_str()));
    if (!directory && errno != ENOENT) {
      fail_on_file("list", path);
    }
    while (directory) {
      poll_();
      errno = 0;
      const dirent* entry = ::readdir(directory.get());
      if (entry == nullptr && errno == 0) {
        return;
      }
      struct stat status {};
      if (entry == nullptr ||
          (::fstatat(::dirfd(directory.get()), entry->d_name, &status, 0) != 0 &&
           errno != ENOENT)) {
        fail_on_file("list", path);
      }
      if (S_ISREG(status.st_mode)) {
        visit(entry->d_name, status.st_size);
      }
    }
  }

  void remove(const std::string& name) override {
    const std::string path = path_of(name);
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) {
      fail_on_file("remove", path);
    }
    sync_parent_of(path);
  }

  void tidy(const std::string& folder) override {
    list(folder, [&](std::string_view file, uint64_t /*size*/) {
      const size_t end = file.find(kPartial);
      if (end != file.npos &&
          file_exists(path_of(folder + '/' + std::string(file.substr(0, end))))) {
        remove(folder + '/' + std::string(file));
      }
    });
  }

 private:
  std::string path_of(const std::string& name) const { return root_ + '/' + name; }

  void write_durably(const File& file, const std::string& path, Bytes bytes) const {
    while (!bytes.empty()) {
      poll_();
      const ssize_t written = ::write(file.descriptor(), bytes.data(), bytes.size());
      if (written >= 0) {
        bytes.remove_prefix(written);
      } else if (errno != EINTR) {
        fail_on_file("write", path);
      }
    }
    if (::fsync(file.descriptor()) != 0) {
      fail_on_file("sync", path);
    }
  }

  std::string root_;
  Poll poll_;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace

std::unique_ptr<ObjectStore> open_directory(const Location& location, Poll poll) {
  return std::make_unique<DirectoryStore>(location.path, std::move(poll));
}

}  // namespace asof::archive
