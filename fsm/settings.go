package fsm

import (
	"cmp"
	"reflect"
	"time"

	"github.com/quorate/quorate/api"
	"github.com/quorate/quorate/fsm/store"
)

const settingsKey store.Key = "settings"

var (
	settings        = store.NewTable("settings", func(*api.Settings) store.Key { return settingsKey })
	defaultSettings = api.Settings{QuotaBytes: api.DefaultQuotaBytes, EventRetention: api.DefaultEventRetention, WorkerStale: api.DefaultWorkerStale}
)

func init() {
	rule(api.OpGetSettings, func(tx *Tx, _ api.GetSettings) (api.Settings, error) { return *tx.settings(), nil })
	rule(api.OpUpdateSettings, updateSettings)
}

func (tx *Tx) settings() *api.Settings { return settingsOf(tx.DB) }

func settingsOf(db *store.DB) *api.Settings {
	return cmp.Or(settings.Get(db, settingsKey), &defaultSettings)
}

func updateSettings(tx *Tx, r api.UpdateSettings) (api.Settings, error) {
	s := *tx.settings()
	for _, f := range api.OpGetSettings.Op.ResultFields().Fields {
		if given := f.In(reflect.ValueOf(r)); !given.IsZero() {
			f.In(reflect.ValueOf(&s).Elem()).Set(given)
		}
	}
	settings.Put(tx.DB, s)
	tx.planSweep(time.Second, "")
	tx.emit(event{Project: clusterWide, Type: "settings_updated", Subject: "settings", Detail: string(api.EncodeJSON(s))})
	return s, nil
}

func (tx *Tx) checkQuota() error {
	if quota := tx.settings().QuotaBytes; tx.Bytes() >= quota {
		return api.ErrQuotaExceeded.With("the state takes %d bytes of a quota of %d; remove what is finished with prune_tasks or prune_nodes, or raise quota_bytes with update_settings", tx.Bytes(), quota)
	}
	return nil
}
