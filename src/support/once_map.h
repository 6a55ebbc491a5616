#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "support/process.h"

namespace fw {

/// A short table whose items are each made once, several at a time, and then found without a lock.
template <class Key, class T>
class OnceMap {
public:
    OnceMap() = default;
    ~OnceMap() {
        for (const Node* node = head_; node != nullptr;) delete std::exchange(node, node->next);
    }
    OnceMap(const OnceMap&) = delete;
    OnceMap& operator=(const OnceMap&) = delete;

    /// `key` is a Key, or compares with and converts to one. If `make` throws, the next caller
    /// tries again. The caller must not hold the SetupLock, which `make` may be waiting for
    /// elsewhere.
    template <class Like, class Factory>
    T& get(const Like& key, const Factory& make) {
        if (T* item = find(key)) return *item;
        const CompileScope scope;
        Node* node = &find_or_add(key);
        const std::scoped_lock lock(node->making);
        // NOLINTNEXTLINE(modernize-make-unique): a T need not be movable
        if (!node->item) node->item.reset(new T(make()));
        node->is_made.store(true, std::memory_order_release);
        return *node->item;
    }

    /// Null unless it has been made.
    template <class Like>
    T* find(const Like& key) const {
        const Node* node = node_for(key);
        return node != nullptr && node->is_made.load(std::memory_order_acquire) ? node->item.get()
                                                                                : nullptr;
    }

private:
    struct Node {
        const Key key;
        Node* const next;
        std::mutex making = {};
        std::unique_ptr<T> item = nullptr;
        std::atomic<bool> is_made = false;
    };

    template <class Like>
    Node* node_for(const Like& key) const {
        Node* node = head_.load(std::memory_order_acquire);
        while (node != nullptr && !(node->key == key)) node = node->next;
        return node;
    }

    template <class Like>
    Node& find_or_add(const Like& key) {
        const BriefLock lock;
        if (Node* node = node_for(key)) return *node;
        head_.store(new Node{Key(key), head_}, std::memory_order_release);
        return *head_;
    }

    std::atomic<Node*> head_ = nullptr;
};

}  // namespace fw
